package transform

import (
	"bytes"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// A join or a window adds fields to its records, so it gives all of them the same columns. The map
// side surveys its lines for that, and the reduce side splits them.

// lineSurvey notes the columns that lines will have as rows.
type lineSurvey struct {
	// A step that names paths takes lines as JSON objects, and one that names columns as
	// tab-separated. One that names neither goes by what they look like.
	json, tabbed bool
	members      []record.Member
}

func (s *lineSurvey) add(n *notes, lines *table.Vector) (err error) {
	for row := range lines.Len {
		line := lines.At(row)
		if columns := record.Columns(line); columns != n.Columns {
			n.Ragged, n.Columns = n.Ragged || n.Columns > 0, max(n.Columns, columns)
		}
		if s.tabbed || n.Tabbed {
			n.Tabbed, n.NotObjects = true, n.NotObjects || !bytes.HasPrefix(line, []byte(`{"`)) || line[len(line)-1] != '}'
			continue
		}
		if s.members, err = record.AppendMembers(s.members[:0], line); err != nil && s.json {
			return err
		}
		n.Tabbed = err != nil
		for i, member := range s.members {
			// Objects nearly always repeat the members of the first.
			if i < len(n.Members) && n.Members[i] == string(member.Name) {
				continue
			}
			if err := n.addMember(member.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// lineSplitter cuts lines into the columns that a lineSurvey noted.
type lineSplitter struct {
	schema  *table.Schema
	columns map[string]int
	members []record.Member
	values  [][]byte
}

func newLineSplitter(n *notes, needs dag.Needs) *lineSplitter {
	s := &lineSplitter{schema: &table.Schema{Positional: n.Tabbed}, columns: map[string]int{}}
	if n.Tabbed {
		s.schema.Columns = slices.Repeat([]table.Column{{Type: table.Type{Kind: table.Text}}}, n.Columns)
		return s
	}
	for _, name := range n.Members {
		if needs.Has(name) {
			s.columns[name] = len(s.schema.Columns)
			s.schema.Columns = append(s.schema.Columns, table.Column{Name: name, Type: table.Type{Kind: table.JSON}})
		}
	}
	return s
}

func (s *lineSplitter) split(into []*table.Vector, line []byte) (err error) {
	s.values = append(s.values[:0], make([][]byte, len(into))...)
	if s.schema.Positional {
		for column, start := 0, 0; start <= len(line); column++ {
			end := record.ColumnEnd(line, start)
			s.values[column], start = line[start:end], end+1
		}
	} else if s.members, err = record.AppendMembers(s.members[:0], line); err != nil {
		return err
	}
	for i, member := range s.members {
		column, needed := i, i < len(into) && s.schema.Columns[i].Name == string(member.Name)
		if !needed {
			column, needed = s.columns[string(member.Name)]
		}
		if needed {
			if s.values[column] = member.Raw; member.Raw[0] == 'n' {
				s.values[column] = nil
			}
		}
	}
	for i, value := range s.values {
		if len(value) == 0 {
			into[i].AppendNull()
		} else {
			into[i].AppendBytes(value)
		}
	}
	return nil
}
