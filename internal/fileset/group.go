package fileset

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

// Grouping applies the settings of a groupFiles step.
type Grouping struct {
	settings *dag.GroupFiles
	// key is nil for the first element of the path.
	key *regexp.Regexp
	// folders holds, by File.From, the folder that a step's files lie under. It is nil for a single step.
	folders []string
}

// NewGrouping prepares a groupFiles step of a plan.
func NewGrouping(plan *dag.Plan, step *dag.Step) (g *Grouping, err error) {
	g = &Grouping{settings: step.GroupFiles}
	if from := step.FilesFrom(); len(from) > 1 {
		for _, i := range from {
			g.folders = append(g.folders, plan.Steps[i].Name+"/")
		}
	}
	if g.settings.Key != "" {
		// A dot matches any character of a name, even a line break.
		g.key, err = regexp.Compile("(?s)" + g.settings.Key)
	}
	return g, err
}

// Select keeps, in place, the files that the step takes. It fails for one that has no key.
func (g *Grouping) Select(files []File) ([]File, error) {
	files = slices.DeleteFunc(files, func(f File) bool {
		return g.settings.Only != "" && !doublestar.MatchUnvalidated(g.settings.Only, f.Path)
	})
	for i := range files {
		if _, err := g.keyOf(files[i].Path); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (g *Grouping) keyOf(path string) (string, error) {
	key, _, _ := strings.Cut(path, "/")
	if g.key != nil {
		groups := g.key.FindStringSubmatch(path)
		if groups == nil {
			return "", fault.Finalf(fault.BadInput, "the key '%s' does not match the file %q: change the key, or leave the file out with only", g.settings.Key, path)
		}
		key = strings.Join(groups[1:], "/")
	}
	return key, checkKey(key)
}

// maxKeyBytes is far below what Linux allows for a variable.
const maxKeyBytes = 64 << 10

func checkKey(key string) error {
	if strings.ContainsAny(key, "\n\x00") || len(key) > maxKeyBytes {
		return fault.Finalf(fault.BadInput, "%.200q cannot be a key, which is a record and a variable: it may have no line break or NUL, and at most %d KiB", key, maxKeyBytes>>10)
	}
	return nil
}

// partitionHead is the one segment of a guide's bucket p. Partitions of one group share its list of files.
type partitionHead struct {
	Key        string `cbor:"1,keyasint"`
	ListBucket int    `cbor:"2,keyasint"`
}

// WriteGuide sorts the selected files into groups, and writes what ReadGroup needs. each holds the
// records of the step in `each`, and seen counts the files before Select. It gives the number of partitions.
func (g *Grouping) WriteGuide(files []File, seen int64, each []string, out block.Writer) (width int, err error) {
	if len(files) == 0 && seen > 0 {
		return 0, fault.Finalf(fault.BadInput, "only: %q matches none of the %d files; it is compared with the whole relative path, in which ** stands for any folders", g.settings.Only, seen)
	}
	groups, err := g.sort(files)
	if err != nil {
		return 0, err
	}
	suffixes := []string{""}
	if g.settings.Each {
		if suffixes, err = keySuffixes(each); err != nil {
			return 0, err
		}
	}
	if width = len(groups) * len(suffixes); width > dag.MaxPartitions {
		return 0, fault.Finalf(fault.LimitExceeded, "the files make %d groups, and a step may have %d partitions: choose a coarser key", width, dag.MaxPartitions)
	}
	for i, key := range slices.Sorted(maps.Keys(groups)) {
		for j, suffix := range suffixes {
			head, _ := encoding.Marshal(partitionHead{key + suffix, width + i}) // A string and a number cannot fail.
			if err := out.Append(i*len(suffixes)+j, head); err != nil {
				return 0, err
			}
		}
		if err := WriteList(out, width+i, groups[key]); err != nil {
			return 0, err
		}
	}
	return width, nil
}

// sort gives each key's files, at their new paths and in the order of those.
func (g *Grouping) sort(files []File) (map[string][]File, error) {
	groups := map[string][]File{}
	for _, file := range files {
		key, err := g.keyOf(file.Path)
		if err != nil {
			return nil, err
		}
		if g.folders != nil {
			file.Path = g.folders[file.From] + file.Path
		}
		groups[key] = append(groups[key], file)
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		group := groups[key]
		slices.SortFunc(group, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
		paths := make([]string, len(group))
		for i := range group {
			paths[i] = group[i].Path
		}
		if err := RefuseClash(paths); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// RefuseClash takes sorted paths, and fails if the files cannot all lie in one folder.
func RefuseClash(paths []string) error {
	for i, path := range paths {
		if i > 0 && path == paths[i-1] {
			return fault.Finalf(fault.BadInput, "two files have the path %q: give each partition's files their own names, as with $DAGJOB_KEY", path)
		}
		if below, _ := slices.BinarySearch(paths, path+"/"); below < len(paths) && strings.HasPrefix(paths[below], path+"/") {
			return fault.Finalf(fault.BadInput, "%q is a file, but also the folder of %q", path, paths[below])
		}
	}
	return nil
}

func keySuffixes(records []string) (suffixes []string, err error) {
	seen := map[string]bool{}
	for _, record := range records {
		if seen[record] {
			return nil, fault.Finalf(fault.BadInput, "the step in each gives %.200q twice, so two partitions would have one key: put a distinct step after it", record)
		}
		if err := checkKey(record); err != nil {
			return nil, err
		}
		seen[record], suffixes = true, append(suffixes, "/"+record)
	}
	return suffixes, nil
}

// ReadGroup gives the key and the files of one partition of a guide.
func ReadGroup(ctx context.Context, guide block.Reader, partition int) (key string, files []File, err error) {
	var head partitionHead
	err = guide.Read(ctx, []block.Span{{Lo: partition, Hi: partition + 1}}, func(segment block.Segment) error {
		return decoding.Unmarshal(segment.Data, &head)
	})
	if err != nil || head.ListBucket == 0 {
		return "", nil, cmp.Or(err, errors.New("the list of groups lacks a partition"))
	}
	err = guide.Read(ctx, []block.Span{{Lo: head.ListBucket, Hi: head.ListBucket + 1}}, func(segment block.Segment) (err error) {
		files, err = AppendList(files, segment.Data)
		return err
	})
	return head.Key, files, err
}
