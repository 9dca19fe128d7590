// Package dataset lists, reads and saves files: the read, list and save steps.
package dataset

import (
	"context"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

const (
	// segmentPieces keeps the segments of a split list small however many files a split has.
	segmentPieces = 1024
	// parallelScans is lower, as each scan holds a buffer.
	parallelScans = 8
)

// List finds the files of a read or list step and writes split p as bucket p.
// Totals.Width counts the splits, and Totals.Records the files.
func List(ctx context.Context, step *dag.Step, out block.Writer) (dag.Totals, error) {
	fsys, err := storage.For(step.Path)
	if err != nil {
		return dag.Totals{}, err
	}
	files, err := match(ctx, fsys, step.Path)
	if err != nil {
		return dag.Totals{}, err
	}
	splits, err := makeSplits(ctx, fsys, step, files)
	if err != nil {
		return dag.Totals{}, err
	}
	var segment []byte
	for p, pieces := range splits {
		for some := range slices.Chunk(pieces, segmentPieces) {
			segment = appendPieces(segment[:0], some)
			if err := out.Append(p, segment); err != nil {
				return dag.Totals{}, err
			}
		}
	}
	return dag.Totals{Records: int64(len(files)), Width: int32(len(splits))}, nil
}

func makeSplits(ctx context.Context, fsys storage.FS, step *dag.Step, files []storage.File) ([]split, error) {
	if step.Kind == dag.KindList {
		if i := slices.IndexFunc(files, func(f storage.File) bool { return strings.Contains(f.Path, "\n") }); i >= 0 {
			return nil, fault.Finalf(fault.BadInput, "the path %q holds a line break, so it cannot be a record: rename the file", files[i].Path)
		}
		return spread(files, step.Partitions), nil
	}
	splits := divide(files, step.Partitions)
	divided := dividedFiles(splits)
	err := storage.ForEach(ctx, len(divided), parallelScans, func(ctx context.Context, i int) error {
		return alignPieces(ctx, fsys, step, divided[i])
	})
	if err != nil {
		return nil, err
	}
	for p := range splits {
		splits[p] = slices.DeleteFunc(splits[p], func(p fileformat.Piece) bool { return p.Start == p.End && p.Size > 0 })
	}
	if step.Partitions == 0 {
		splits = slices.DeleteFunc(splits, func(s split) bool { return len(s) == 0 })
	}
	return splits, nil
}

// dividedFiles gives the pieces of each file that has several.
func dividedFiles(splits []split) [][]*fileformat.Piece {
	var files [][]*fileformat.Piece
	for _, pieces := range splits {
		for i := range pieces {
			switch p := &pieces[i]; {
			case p.Start > 0:
				files[len(files)-1] = append(files[len(files)-1], p)
			case p.End < p.Size:
				files = append(files, []*fileformat.Piece{p})
			}
		}
	}
	return files
}

// alignPieces moves the cuts between a file's pieces to where its format can be taken up.
func alignPieces(ctx context.Context, fsys storage.FS, step *dag.Step, pieces []*fileformat.Piece) error {
	format, err := FormatOf(step)
	if err != nil {
		return err
	}
	cuts := make([]int64, len(pieces)-1)
	for i := range cuts {
		cuts[i] = pieces[i].End
	}
	err = fileformat.WithInput(ctx, fsys, pieces[0].File, func(in *fileformat.Input) error {
		return format.AlignCuts(in, step.Format, cuts)
	})
	for i, cut := range cuts {
		pieces[i].End, pieces[i+1].Start = cut, cut
	}
	return err
}
