package parquet

import (
	"errors"
	"fmt"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/table"
)

// largeChunkBytes is the most that a chunk of strings or lists may weigh and still be trusted to be
// even. The pages of a heavier one are looked at, in case a few rows hold most of it.
const largeChunkBytes = 16 << 20

// reader gives the rows of the pieces of one task.
type reader struct {
	chosen []dag.Column
	wanted fileformat.Wanted
	out    table.Stream
	// schema is that of the last file.
	schema *table.Schema
}

// scan reads one piece. It is the Source of its batches.
type scan struct {
	*reader
	in      *fileformat.Input
	file    *footer
	work    *workspace
	columns []column

	// The current row group has this index, and rowsBefore rows of the file come before it.
	groupIndex int
	group      *rowGroup
	rowsBefore int64
	// The current batch has rows rows, from the group's row firstRow on.
	firstRow int64
	rows     int
	// needed holds the open cursors of the needed columns, and large those that bound the batches.
	needed, large []*cursor
}

type column struct {
	*node
	// cursors has one for each leaf, from when the column is first used.
	cursors []*cursor
	// whole holds all the rows of a nested column, for the batch that ends at the file's row wholeEnd.
	whole    *table.Vector
	wholeEnd int64
	// failure stays, because a cursor that has failed is in no state to go on.
	failure error
}

func (r *reader) read(in *fileformat.Input, piece fileformat.Piece) error {
	file, err := readFooter(in)
	if err != nil {
		return err
	}
	schema, nodes := file.root.choose(r.chosen)
	if !schema.Equal(r.schema) {
		r.schema = schema
	}
	s := &scan{reader: r, in: in, file: file, work: getWorkspace(), columns: make([]column, len(nodes))}
	defer freeWorkspaces.Put(s.work)
	for i, n := range nodes {
		s.columns[i].node = n
	}
	for i, position := range file.positions(in.Size) {
		s.groupIndex, s.group = i, &file.RowGroups.items[i]
		if position >= piece.Start && position < piece.End {
			if err := s.readGroup(); err != nil {
				return err
			}
		}
		s.rowsBefore += s.group.Rows
	}
	return nil
}

func (s *scan) readGroup() error {
	if err := s.checkRowCount(); err != nil {
		return badInput(fmt.Sprintf("%s, row group %d,", s.in.Path, s.groupIndex+1), err)
	}
	if s.group.Rows == 0 || s.wanted.Skip != nil && s.wanted.Skip(s.schema, s.rangeOf) {
		return nil
	}
	defer s.closeCursors()
	usual := s.planGroup()
	for s.firstRow = 0; s.firstRow < s.group.Rows; s.firstRow += int64(s.rows) {
		s.rows = int(min(int64(usual), s.group.Rows-s.firstRow))
		for _, c := range s.large {
			fit, err := c.rowsThatFit(s.firstRow)
			if err != nil {
				return s.blame(slices.IndexFunc(s.columns, func(owner column) bool { return slices.Contains(owner.cursors, c) }), err)
			}
			s.rows = min(s.rows, fit)
		}
		s.work.batch.Set(s.schema, s.rows, nil, s)
		if err := s.out.WriteRows(&s.work.batch); err != nil {
			return err
		}
	}
	return nil
}

// checkRowCount compares the rows with one chunk's values, since a count reads no column.
func (s *scan) checkRowCount() error {
	if len(s.file.leaves) == 0 || len(s.group.Chunks.items) != len(s.file.leaves) {
		return nil
	}
	_, err := s.chunkOf(s.file.leaves[0])
	if _, refused := errors.AsType[refusal](err); refused {
		return nil
	}
	return err
}

func (s *scan) chunkOf(leaf *node) (*chunkMetadata, error) {
	return s.file.chunk(s.work, s.group, leaf, s.in.Size)
}

func (s *scan) rangeOf(column int) table.Range {
	if n := s.columns[column].node; n.refused == nil && len(n.children) == 0 {
		if chunk, err := s.chunkOf(n); err == nil {
			return s.file.rangeOf(n, chunk)
		}
	}
	return table.Range{}
}

// planGroup looks at the metadata of the needed columns, and gives the usual number of rows in a batch.
func (s *scan) planGroup() int {
	s.needed, s.large = s.needed[:0], s.large[:0]
	for i := range s.columns {
		// A column that cannot be opened fails when it is asked for.
		if c := &s.columns[i]; s.wanted.Needs.Has(s.schema.Columns[i].Name) && s.open(c) == nil {
			s.needed = append(s.needed, c.cursors...)
		}
	}
	var weight float64
	for _, c := range s.needed {
		if weight += c.weight(); c.weight() > largeChunkBytes && (c.depth > 0 || c.typ.Kind.InBytes()) {
			s.large = append(s.large, c)
		}
	}
	if s.in.HighLatency {
		slices.SortFunc(s.needed, func(a, b *cursor) int { return a.index - b.index })
		shareWindows(s.in, s.needed)
	}
	rows := int(min(table.BatchRows, 1+table.BatchBytes*float64(s.group.Rows)/(1+weight)))
	if rows > packedGroup {
		rows -= rows % packedGroup
	}
	return rows
}

// open readies a column's cursors for the current row group. It fetches nothing.
func (s *scan) open(c *column) error {
	if c.refused != nil {
		return c.refused
	}
	if c.cursors == nil {
		c.cursors = s.appendCursors(nil, c.node)
	}
	for _, cursor := range c.cursors {
		if !cursor.isOpen() {
			chunk, err := s.chunkOf(cursor.node)
			if err != nil {
				return err
			}
			cursor.open(s.in, chunk)
		}
	}
	return nil
}

func (s *scan) appendCursors(cursors []*cursor, n *node) []*cursor {
	if len(n.children) == 0 {
		return append(cursors, &cursor{node: n, work: s.work})
	}
	for _, child := range n.children {
		cursors = s.appendCursors(cursors, child)
	}
	return cursors
}

func (s *scan) closeCursors() {
	for i := range s.columns {
		for _, c := range s.columns[i].cursors {
			c.close()
		}
	}
}

// Gather implements table.Source.
func (s *scan) Gather(column int, rows []int32, dst *table.Vector) error {
	c := &s.columns[column]
	if rows != nil && len(rows) == 0 {
		dst.Reset(c.typ)
		return nil
	}
	if c.failure == nil {
		if err := s.gather(c, rows, dst); err != nil {
			c.failure = s.blame(column, err)
		}
	}
	return c.failure
}

func (s *scan) blame(column int, err error) error {
	return badInput(fmt.Sprintf("%s, row group %d, column %.80q,", s.in.Path, s.groupIndex+1, s.schema.Columns[column].Name), err)
}

func (s *scan) gather(c *column, rows []int32, dst *table.Vector) (err error) {
	defer catchPanic(&err)
	if err := s.open(c); err != nil {
		return err
	}
	if len(c.children) == 0 {
		if len(rows) == s.rows {
			rows = nil
		}
		if err := c.cursors[0].moveTo(s.firstRow, s.rows); err != nil {
			return err
		}
		return c.cursors[0].gather(rows, dst)
	}
	if end := s.rowsBefore + s.firstRow + int64(s.rows); c.wholeEnd != end {
		if err := s.assemble(c); err != nil {
			return err
		}
		c.wholeEnd = end
	}
	if rows == nil {
		rows = table.FirstRows(s.rows)
	}
	dst.Take(c.whole, rows)
	return nil
}

func (s *scan) assemble(c *column) error {
	for _, cursor := range c.cursors {
		if err := cursor.moveTo(s.firstRow, s.rows); err != nil {
			return err
		}
		if s.firstRow+int64(s.rows) == s.group.Rows && cursor.hi < cursor.chunk.Entries {
			return errors.New("a column has more rows than its row group")
		}
	}
	if c.whole == nil {
		c.whole = new(table.Vector)
	}
	c.whole.Reset(c.typ)
	a := &s.work.assembler
	a.cursors, a.above = c.cursors, a.above[:0]
	if err := a.assemble(c.node, c.whole); err != nil {
		return err
	}
	if c.whole.Len != s.rows {
		return errLeavesDisagree
	}
	return nil
}

// Place implements table.Source.
func (s *scan) Place(row int) string {
	return fmt.Sprintf("%s, row %d", s.in.Path, s.rowsBefore+s.firstRow+int64(row)+1)
}
