package json

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// maxSpareColumns is where a scan for certain names stops noting the others, so that those names can be
// read from records whose other names are data.
const maxSpareColumns = 1000

// Schema gives the members of all the records of a file.
func (f Format) Schema(in *fileformat.Input, _ dag.Format) (*table.Schema, error) {
	return f.ScanPiece(in, wholeFile(in), nil)
}

// ScanPiece gives the members of the records, in the order in which they first appear. Names that
// differ in letter case are one column, unless one record has both.
func (Format) ScanPiece(in *fileformat.Input, piece fileformat.Piece, until []string) (*table.Schema, error) {
	s, err := openObjects(in, piece)
	if err != nil {
		return nil, err
	}
	defer s.close()
	names := newNameIndex(nil)
	missing := slices.Clone(until)
	for until == nil || len(missing) > 0 {
		if err := s.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		known := len(names.columns)
		if until != nil && known+len(s.members) > maxSpareColumns {
			s.members = slices.DeleteFunc(s.members, func(m record.Member) bool {
				return !slices.ContainsFunc(until, func(name string) bool { return strings.EqualFold(name, string(m.Name)) })
			})
		}
		if !names.addMembers(s.members) {
			return nil, s.fail(fmt.Sprintf("the records have more than the limit of %d names between them: list those to read in columns, or read them with format: Text", table.MaxColumns))
		}
		for _, column := range names.columns[known:] {
			missing = slices.DeleteFunc(missing, func(name string) bool { return strings.EqualFold(name, column.Name) })
		}
	}
	return &table.Schema{Columns: names.columns}, nil
}

// nameIndex finds the columns of members.
type nameIndex struct {
	columns []table.Column
	exact   map[string]int
	// folded has the column for each name in lower case, or -1 if there are several.
	folded map[string]int
	// recent holds the members of the last record, by position. The next nearly always repeats them.
	recent []match
	// lastUse has, for each column, the count of records at the time when one last had it.
	lastUse []int
	records int
}

// match is a member's name and its column, which is -1 if it has none.
type match struct {
	name   string
	column int
	exact  bool
}

func newNameIndex(columns []table.Column) *nameIndex {
	n := &nameIndex{exact: map[string]int{}, folded: map[string]int{}}
	for _, column := range columns {
		n.add(column.Name)
	}
	return n
}

func (n *nameIndex) add(name string) {
	column, lower := len(n.columns), strings.ToLower(name)
	n.columns, n.lastUse = append(n.columns, table.Column{Name: name, Type: table.Type{Kind: table.JSON}}), append(n.lastUse, n.records)
	n.exact[name], n.recent = column, n.recent[:0]
	if _, taken := n.folded[lower]; taken {
		column = -1
	}
	n.folded[lower] = column
}

// find matches the member at a position in its record.
func (n *nameIndex) find(position int, name []byte) *match {
	if position < len(n.recent) && n.recent[position].name == string(name) {
		return &n.recent[position]
	}
	return n.lookUp(position, name)
}

func (n *nameIndex) lookUp(position int, name []byte) *match {
	var found match
	if found.column, found.exact = n.exact[string(name)]; found.exact {
		found.name = n.columns[found.column].Name
	} else {
		var known bool
		found.name = string(name)
		if found.column, known = n.folded[strings.ToLower(found.name)]; !known {
			found.column = -1
		}
	}
	for len(n.recent) <= position {
		n.recent = append(n.recent, found)
	}
	n.recent[position] = found
	return &n.recent[position]
}

// addMembers adds the columns that a record needs. It reports whether they are within the limit.
func (n *nameIndex) addMembers(members []record.Member) bool {
	n.records++
	var otherCase []int
	for i := range members {
		switch found := n.find(i, members[i].Name); {
		case found.exact:
			n.lastUse[found.column] = n.records
		case found.column >= 0:
			otherCase = append(otherCase, i)
		case len(n.columns) == table.MaxColumns:
			return false
		default:
			n.add(found.name)
		}
	}
	for _, i := range otherCase {
		if found := n.find(i, members[i].Name); found.exact || found.column >= 0 && n.lastUse[found.column] != n.records {
			n.lastUse[found.column] = n.records
		} else {
			n.add(found.name)
		}
	}
	return len(n.columns) <= table.MaxColumns
}

// holdsColumns recognises what pandas writes by default: one object with a member for each column, each
// an object by the labels of the rows. A Series is one such member alone.
func holdsColumns(members []record.Member, endsLine bool) bool {
	if len(members) > 1 && numbered(members) && !endsLine {
		return true
	}
	var first, labels []record.Member
	for i, member := range members {
		if labels, _ = record.AppendLeadingMembers(labels[:0], member.Raw); len(labels) == 0 {
			return false
		}
		if i == 0 {
			first = slices.Clone(labels)
		} else if !slices.EqualFunc(first, labels, func(a, b record.Member) bool { return bytes.Equal(a.Name, b.Name) }) {
			return false
		}
	}
	// pandas ends its file without a line end, unlike nearly all that write JSON Lines.
	return len(members) > 0 && numbered(first) || len(members) > 1 && !endsLine
}

func numbered(members []record.Member) bool {
	return !slices.ContainsFunc(members, func(m record.Member) bool { return len(m.Name) == 0 || len(bytes.Trim(m.Name, "0123456789")) > 0 })
}
