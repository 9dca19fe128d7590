package dataset

import (
	"encoding/binary"
	"errors"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/storage"
)

// The figures here decide which partition a record lands in, so changing one changes results.
const (
	// An input is cut into wantedSplits parts, so that a mid-sized one keeps several cores busy,
	// as long as a part is worth a task and is quick to redo.
	wantedSplits  = 16
	minSplitBytes = 1 << 20
	maxSplitBytes = 32 << 20
	// openBytes is what opening a file costs, as bytes read in the same time.
	openBytes = 16 << 10
	// packedRatio is how much a compressed file is taken to grow.
	packedRatio = 4
	// listFanOut is the number of files up to which a list gives each its own partition.
	listFanOut = 1000
)

func whole(file storage.File) fileformat.Piece { return fileformat.Piece{File: file, End: file.Size} }

// split is what one partition reads.
type split []fileformat.Piece

// spread deals out whole files evenly by number: what a command makes of a file is unknown.
func spread(files []storage.File, width int) []split {
	if width == 0 {
		width = min(len(files), listFanOut)
	}
	splits := make([]split, width)
	for i, file := range files {
		p := i * width / len(files)
		splits[p] = append(splits[p], whole(file))
	}
	return splits
}

// load is a file with the work that it stands for. A divisible file weighs its size.
type load struct {
	file      storage.File
	weight    int64
	divisible bool
}

// weigh also chooses the width, where that is 0.
func weigh(files []storage.File, width int) (loads []load, total int64, chosen int) {
	overhead := int64(1)
	if width == 0 {
		overhead = openBytes
	}
	loads = make([]load, len(files))
	for i, file := range files {
		weight := file.Size
		if fileformat.PackingOf(file.Path) != dag.Uncompressed {
			weight *= packedRatio
		}
		loads[i] = load{file: file, weight: max(weight, overhead)}
		total += loads[i].weight
	}
	if width == 0 {
		target := min(max(total/wantedSplits, minSplitBytes), maxSplitBytes)
		width = int(min(ceilDiv(total, target), dag.MaxPartitions))
	}
	for i, l := range loads {
		loads[i].divisible = l.weight == l.file.Size && l.weight > ceilDiv(total, int64(width))
	}
	return loads, total, width
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

// divide cuts the files, in order, into splits of about equal work. Some may be empty.
func divide(files []storage.File, width int) []split {
	loads, left, width := weigh(files, width)
	lastDivisible := -1
	for i, l := range loads {
		if l.divisible {
			lastDivisible = i
		}
	}
	splits := make([]split, width)
	next, offset := 0, int64(0)
	for p := range splits {
		later := width - p - 1
		for room := ceilDiv(left, int64(later+1)); room > 0 && next < len(loads); {
			l := loads[next]
			weight := l.weight - offset
			if l.divisible && weight > room {
				splits[p] = append(splits[p], fileformat.Piece{File: l.file, Start: offset, End: offset + room})
				offset, left = offset+room, left-room
				break
			}
			wouldStarveLater := next > lastDivisible && len(loads)-next <= later
			if len(splits[p]) > 0 && (weight/2 > room || wouldStarveLater) {
				break
			}
			splits[p] = append(splits[p], fileformat.Piece{File: l.file, Start: offset, End: l.file.Size})
			next, offset, room, left = next+1, 0, room-weight, left-weight
		}
	}
	return splits
}

// splitVersion starts each segment of a split list, which may be handed to the store.
const splitVersion = 1

var errDamagedSplits = errors.New("the list of input files is damaged")

func appendPieces(segment []byte, pieces []fileformat.Piece) []byte {
	segment = append(segment, splitVersion)
	for _, p := range pieces {
		for _, number := range []int64{p.Size, p.Start, p.End, int64(len(p.Path)), int64(len(p.Version))} {
			segment = binary.AppendUvarint(segment, uint64(number))
		}
		segment = append(append(segment, p.Path...), p.Version...)
	}
	return segment
}

func parsePieces(pieces []fileformat.Piece, segment []byte) ([]fileformat.Piece, error) {
	if len(segment) == 0 {
		return nil, errDamagedSplits
	}
	if err := layout.CheckVersion("the list of input files", int(segment[0]), splitVersion); err != nil {
		return nil, err
	}
	for segment = segment[1:]; len(segment) > 0; {
		var p fileformat.Piece
		var pathBytes, versionBytes int64
		for _, number := range []*int64{&p.Size, &p.Start, &p.End, &pathBytes, &versionBytes} {
			value, n := binary.Uvarint(segment)
			if *number = int64(value); n <= 0 || *number < 0 {
				return nil, errDamagedSplits
			}
			segment = segment[n:]
		}
		if p.Start > p.End || p.End > p.Size || pathBytes > int64(len(segment))-versionBytes {
			return nil, errDamagedSplits
		}
		p.Path, p.Version = string(segment[:pathBytes]), string(segment[pathBytes:pathBytes+versionBytes])
		pieces, segment = append(pieces, p), segment[pathBytes+versionBytes:]
	}
	return pieces, nil
}
