package commit

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

// tableLogs are the folders in which other tools list the files of a table. Those tools would not see
// new parts, and would miss the files that a save removed.
var tableLogs = []struct{ folder, owner string }{
	{"_delta_log", "a Delta table"}, {".hoodie", "a Hudi table"}, {"_spark_metadata", "the output of a Spark stream"},
}

// isCompanion reports whether a hidden file describes the data files beside it. Left behind, an old
// checksum or summary would make its tool refuse or misread the new ones.
func isCompanion(relative string) bool {
	name := storage.BaseName(relative)
	return name == "_metadata" || name == "_common_metadata" || name == layout.SuccessFile && name != relative ||
		strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".crc")
}

// oldFiles describes the files that are in the folder before a commit.
type oldFiles struct {
	d    destination
	step *dag.Step
	// levels holds the names of the save's partitionBy folders.
	levels  []string
	current success
	// previous is the earlier result or the record of an abandoned commit. It may be empty.
	previous *result
	parts    listing
	// saved holds the parts that belong to an earlier result, and unfinished those that an abandoned
	// commit left. Any other data file is foreign: no save is known to have written it.
	saved, unfinished map[string]bool
	foreign           []string
}

// findOldFiles lists the files in the folder, and fails if this save may not write there at all.
func (s Save) findOldFiles(ctx context.Context, d destination, current success, written ...string) (old oldFiles, err error) {
	old = oldFiles{d: d, step: s.Step, levels: layout.FolderNames(s.Step.PartitionBy), current: current, previous: current.result}
	if current.id() == "" {
		if old.previous, _, err = readStored[result](ctx, d.fs, d.file(layout.AbandonedFile)); ignoreGone(err) != nil {
			return old, err
		}
	}
	if old.previous == nil {
		old.previous = &result{}
	}
	if old.parts, err = d.listParts(ctx, slices.Concat(old.previous.Files, old.previous.Unfinished, written)); err != nil {
		return old, err
	}
	old.saved, old.unfinished = old.present(old.previous.Files), old.present(old.previous.Unfinished)
	for _, name := range slices.Sorted(maps.Keys(old.parts)) {
		if !old.saved[name] && !old.unfinished[name] && !isCompanion(name) {
			old.foreign = append(old.foreign, name)
		}
	}
	if err := old.refuseTables(ctx); err != nil {
		return old, err
	}
	foreignSuccess := current.result == nil && current.id() != ""
	switch {
	case !s.Step.Overwrite && len(old.foreign) > 0:
		return old, old.foreignFileError(old.foreign[0])
	case foreignSuccess && (!s.Step.Overwrite || current.file.Size > 0 && !s.Step.OverwriteForeign):
		return old, old.foreignFileError(layout.SuccessFile)
	case !s.Step.Overwrite && old.holdsResult() && (len(old.levels) == 0 || !slices.Equal(old.levels, old.previous.PartitionBy)):
		return old, old.resultError()
	case len(old.levels) > 0 && len(old.saved) > 0 && !slices.Equal(old.levels, old.previous.PartitionBy):
		return old, fault.Finalf(fault.OutputExists, "%s holds a result with partitionBy %v, and folders by %v beside it would mix the two: remove it, or choose another path", d.root, old.previous.PartitionBy, old.levels)
	}
	return old, nil
}

// present returns those of the names that exist in the folder.
func (o oldFiles) present(names []string) map[string]bool {
	present := map[string]bool{}
	for _, name := range names {
		if _, ok := o.parts[name]; ok {
			present[name] = true
		}
	}
	return present
}

func (o oldFiles) holdsResult() bool { return o.current.result != nil || len(o.saved) > 0 }

func (o oldFiles) refuseTables(ctx context.Context) error {
	for i := 0; i < len(tableLogs) && len(o.foreign) > 0; i++ {
		log, err := o.d.list(ctx, storage.Query{Folder: o.d.path(tableLogs[i].folder), Flat: true})
		if err != nil {
			return err
		}
		if len(log) > 0 {
			return fault.Finalf(fault.OutputExists, "%s holds %s, which a save would damage even with overwriteForeign: remove it, or choose another path", o.d.root, tableLogs[i].owner)
		}
	}
	return nil
}

// refuseEarly fails for all that is known before any work. Which partitionBy folders the save will
// replace depends on the data, so only the commit can check those.
func (o oldFiles) refuseEarly() error {
	// The commit lets a partitionBy save join a result that has arrived since.
	if !o.step.Overwrite && o.holdsResult() {
		return o.resultError()
	}
	replaced, _, err := o.divide(nil)
	if err != nil {
		return err
	}
	return o.refuseObstacles(nil, replaced)
}

// partitionOf returns the partitionBy folder that a file lies in, at any depth, or "" if there is none.
func (o oldFiles) partitionOf(name string) string {
	rest := name
	for _, level := range o.levels {
		folder, below, found := strings.Cut(rest, "/")
		if rest = below; !found || !strings.HasPrefix(folder, level+"=") {
			return ""
		}
	}
	return name[:len(name)-len(rest)]
}

// divide sorts the files into those that a save which writes the given folders replaces, and the data files
// that it keeps. It fails where the save may neither remove a file, nor leave it for readers to mix in.
func (o oldFiles) divide(written map[string]bool) (replaced, kept []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(o.parts)) {
		partition := o.partitionOf(name)
		inTheWay := len(o.levels) == 0 || partition != "" && written[partition] || storage.FolderOf(name) == ""
		switch {
		case isCompanion(name) && !o.saved[name] && !o.unfinished[name]:
			if inTheWay && o.step.OverwriteForeign {
				replaced = append(replaced, name)
			}
		case o.unfinished[name]:
			replaced = append(replaced, name)
		case !inTheWay && partition == "":
			return nil, nil, fault.Finalf(fault.OutputExists, "%s lies in no folder by %v, and a read would mix it with the result: "+
				"remove it, choose another path, or replace everything with overwriteForeign and no partitionBy", o.d.path(name), o.levels)
		case !inTheWay:
			kept = append(kept, name)
		case !o.saved[name] && !o.step.OverwriteForeign:
			return nil, nil, o.foreignFileError(name)
		case !o.step.Overwrite:
			return nil, nil, o.resultError()
		default:
			replaced = append(replaced, name)
		}
	}
	return replaced, kept, nil
}

// refuseObstacles fails for what would stop a commit halfway, which is a file where a folder must go or the
// reverse. It also keeps overwriteForeign from following a link out of the folder.
func (o oldFiles) refuseObstacles(written, replaced []string) error {
	if !o.d.fs.Traits().RealFolders {
		return nil
	}
	obstacle := func(name, problem string) error {
		return fault.Finalf(fault.OutputExists, "%s %s: remove it, or choose another path", o.d.path(name), problem)
	}
	for _, folder := range foldersAbove(written)[1:] {
		if name := strings.TrimSuffix(folder, "/"); o.parts[name].Path != "" {
			return obstacle(name, "is a file where the save needs a folder")
		}
	}
	foreign := slices.DeleteFunc(slices.Clone(replaced), func(name string) bool { return o.saved[name] || o.unfinished[name] })
	for _, folder := range foldersAbove(foreign)[1:] {
		name := strings.TrimSuffix(folder, "/")
		if slices.Contains(written, name) {
			return obstacle(name, "is a folder where the save needs a file")
		}
		if info, err := os.Lstat(o.d.path(name)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return obstacle(name, "is a link to a folder, whose files overwriteForeign does not remove")
		}
	}
	return nil
}

func (o oldFiles) resultError() error {
	return fault.Finalf(fault.OutputExists, "%s already holds a result: set overwrite: true to replace it, or choose another path", o.d.root)
}

func (o oldFiles) foreignFileError(name string) error {
	return fault.Finalf(fault.OutputExists, "%s is not known to be from a save, and a read would take it for a part of the result: "+
		"set overwrite: true and overwriteForeign: true to remove it, or choose another path", o.d.path(name))
}
