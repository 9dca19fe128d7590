package plan

import (
	"regexp"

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
		step := n.step
		step.From = make([]int, len(n.from))
		for i := range step.FilesFrom() {
			input := &n.from[i].step
			if !input.Kind.HasFiles() && (step.Kind != dag.KindRun || input.Kind.Traits().Class != dag.Source) {
				n.at.field("from").index(i).refuse("%q is a %s step, which gives no files: only list, run and groupFiles do", input.Name, input.Kind)
			}
		}
	}
}
