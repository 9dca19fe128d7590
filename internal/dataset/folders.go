package dataset

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"dagjob.dev/dagjob/internal/dataset/savetypes"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// nullFolderValue is the value that Hive, Spark and DuckDB write for a null.
const nullFolderValue = "__HIVE_DEFAULT_PARTITION__"

// folderValue is what a folder called NAME=VALUE says of the rows below it. An empty text is a null.
type folderValue struct{ name, text string }

func parseFolder(folder string) (value folderValue, ok bool) {
	name, text, found := strings.Cut(folder, "=")
	if text == nullFolderValue {
		text = ""
	}
	return folderValue{unescape(name), unescape(text)}, found && name != ""
}

// unescape leaves a text as it is if a % in it is no escape, since then its writer escaped nothing.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// folderValues gives the values of all the folders in a folder's path, the outermost first.
func folderValues(folder string) (values []folderValue) {
	if !strings.Contains(folder, "=") {
		return nil
	}
	for name := range strings.SplitSeq(folder, "/") {
		if value, ok := parseFolder(name); ok {
			values = append(values, value)
		}
	}
	return values
}

// valueOf finds the value for a column. Folders' names match in any letter case.
func valueOf(values []folderValue, column string) (folderValue, bool) {
	i := slices.IndexFunc(values, func(v folderValue) bool { return strings.EqualFold(v.name, column) })
	if i < 0 {
		return folderValue{}, false
	}
	return values[i], true
}

// ownType is Date or Int64 only for a text that such a value gives back unchanged, so 007 stays text.
func (v folderValue) ownType() table.Type {
	if v.text == "" {
		return table.Type{}
	}
	if number, err := strconv.ParseInt(v.text, 10, 64); err == nil && strconv.FormatInt(number, 10) == v.text {
		return table.Int64
	}
	if instant, ok := table.ParseInstant([]byte(v.text)); ok && !instant.HasTime {
		return table.Type{Kind: table.Date}
	}
	return table.Type{Kind: table.Text}
}

// vector gives the value as one row of a type.
func (v folderValue) vector(t table.Type) (*table.Vector, error) {
	value := new(table.Vector)
	if v.text == "" {
		value.Reset(t)
		value.AppendNull()
		return value, nil
	}
	value.Reset(table.Type{Kind: table.Text})
	value.AppendBytes([]byte(v.text))
	if parsed := savetypes.ParseFolders(value, t); parsed != nil {
		return parsed, nil
	}
	typed := new(table.Vector)
	if t.Kind != table.JSON {
		return typed, cast.To(typed, value, t)
	}
	// A cast would want the text to be JSON already.
	if typed.Reset(t); v.ownType().Kind == table.Int {
		typed.AppendBytes(value.At(0))
	} else {
		typed.AppendBytes(value.AppendJSON(nil, 0))
	}
	return typed, nil
}

// folderColumns holds the columns that folders give, each with the type that holds all its values so far.
type folderColumns []table.Column

func (c *folderColumns) observe(values []folderValue) {
	for _, value := range values {
		i, own := table.IndexOf(*c, value.name), value.ownType()
		switch {
		case i < 0:
			*c = append(*c, table.Column{Name: value.name, Type: own})
		case (*c)[i].Type.Kind == table.Null:
			(*c)[i].Type = own
		case own.Kind != table.Null && own.Kind != (*c)[i].Type.Kind:
			(*c)[i].Type = table.Type{Kind: table.Text}
		}
	}
}
