package plan

import (
	"regexp"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
)

func (b *builder) groupFiles(at place, s *v1alpha1.Step, step *dag.Step) {
	group := &dag.GroupFiles{Each: s.GroupFiles.Each != ""}
	if s.GroupFiles.Key != "" {
		// Params are not expanded here, because $ and ( have their own meaning in a regular expression.
		group.Key = s.GroupFiles.Key
		at.field("key").text(group.Key, maxPathBytes)
		if key, err := regexp.Compile(group.Key); err != nil {
			at.field("key").refuse("%.300v", err)
		} else if key.NumSubexp() == 0 {
			at.field("key").refuse("has no group: put the part that is the key in parentheses, or write '()' to gather all files")
		}
	}
	if s.GroupFiles.Only != "" {
		group.Only, _ = b.params.expand(at.field("only"), s.GroupFiles.Only)
		if at.field("only").text(group.Only, maxPathBytes); !doublestar.ValidatePattern(group.Only) {
			at.field("only").refuse("%.80q is not a valid glob: a bracket or brace is unpaired", group.Only)
		}
	}
	step.GroupFiles = group
}

// checkFilesSave refuses the settings that describe records.
func checkFilesSave(at place, s *v1alpha1.Save) {
	refuse := func(name string, set bool) {
		if set {
			at.field(name).refuse("is not for format: Files, which saves files as they are")
		}
	}
	refuse("columns", len(s.Columns) > 0)
	refuse("compression", s.Compression != "")
	refuse("partitionBy", len(s.PartitionBy) > 0)
}

// checkFiles refuses to take files from a step that has none. A command may follow any source, as no
// files are lost on the way from one.
func (g graph) checkFiles() {
	for _, n := range g {
		n.checkFilesAreTaken()
		step := n.step
		step.From = make([]int, len(n.from))
		for i := range step.FilesFrom() {
			input := &n.from[i].step
			if !input.Kind.HasFiles() && (step.Kind != dag.KindRun || input.Kind.Traits().Class != dag.Source) {
				n.at.field("from").index(i).refuse("the %s step %q gives no files: only list, run and groupFiles do", input.Kind, input.Name)
			}
		}
	}
}

// pathInFiles finds a path below $DAGJOB_FILES. Were the variable unset, that path would start at the root.
var pathInFiles = regexp.MustCompile(`\$\{?DAGJOB_FILES\}?"?/`)

// checkFilesAreTaken refuses two ways to forget the setting that takes files.
func (n *node) checkFilesAreTaken() {
	if run := n.step.Run; run != nil && !run.Files && (pathInFiles.MatchString(run.Script) || slices.ContainsFunc(run.Command, pathInFiles.MatchString)) {
		n.at.field("run").refuse("uses $DAGJOB_FILES, which needs files: true")
	}
	if n.step.Kind == dag.KindGroupFiles && len(n.readers) == 1 {
		if reader := n.readers[0]; reader.step.Kind == dag.KindSave && reader.step.Format.Type != dag.Files {
			reader.at.field("save").refuse("would save only the keys of %q: its files are saved with format: Files", n.step.Name)
		}
	}
}
