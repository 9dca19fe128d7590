package commit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/csv"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/dataset/parquet"
	"dagjob.dev/dagjob/internal/dataset/savetypes"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/table"
)

// misfitError means that the parts must be staged again, with the schema of the result that they join.
// Tasks cannot know that beforehand: only all of them together decide whether any old folder stays, and
// another save may arrive at any time.
type misfitError struct{ result *table.Schema }

func (*misfitError) Error() string {
	return "the parts must be written again, with the columns of the result that they join"
}

func (*misfitError) Unwrap() error { return ErrStagedFilesMissing }

func (s Save) joinsFile() string { return s.stagingFolders()[0] + "/joins" }

// Joins returns the schema that a commit has asked the parts to fit, or nil.
func (s Save) Joins(ctx context.Context) (*table.Schema, error) {
	d, err := openDestination(s.Step.Path)
	if err != nil || len(s.Step.PartitionBy) == 0 {
		return nil, err
	}
	encoded, _, err := storage.ReadFile(ctx, d.fs, d.file(s.joinsFile()))
	if err != nil {
		return nil, ignoreGone(err)
	}
	return table.DecodeSchema(encoded)
}

// planSchema checks that the new parts, and the old files that are kept, make one table. It returns the
// schema for _SUCCESS to record.
func (o oldFiles) planSchema(ctx context.Context, manifests []*manifest, kept []string) ([]byte, error) {
	format := cmp.Or(o.step.Format.Type, dag.Text)
	if i := slices.IndexFunc(kept, func(name string) bool { return o.saved[name] && layout.TypeOfPart(name) != format }); i >= 0 {
		return nil, fault.Finalf(fault.OutputExists, "%s is %s, and a read would mix it with this save's %s: remove the result, or choose another path", o.d.path(kept[i]), layout.TypeOfPart(kept[i]), format)
	}
	if !format.GivesRows() {
		return nil, nil
	}
	result, err := o.schemaOf(ctx, kept)
	if err != nil {
		return nil, err
	}
	parts, err := o.schemaOfParts(manifests, result)
	switch {
	case err != nil || len(o.levels) == 0 || parts == nil && result == nil:
		return nil, err
	case parts == nil || result == nil:
		return cmp.Or(parts, result).Encode(), nil
	}
	if result, err = savetypes.Joined(format, parts, result); err != nil {
		return nil, fmt.Errorf("%s: %w", o.d.root, err)
	}
	return result.Encode(), nil
}

// schemaOfParts returns the one schema of the staged parts, or nil if there are none.
func (o oldFiles) schemaOfParts(manifests []*manifest, result *table.Schema) (first *table.Schema, differ error) {
	for p, m := range manifests {
		if len(m.Files) == 0 {
			continue
		}
		if m.Schema == nil {
			return nil, fmt.Errorf("%w: an earlier release staged partition %d", ErrStagedFilesMissing, p)
		}
		schema, err := table.DecodeSchema(m.Schema)
		if err != nil {
			return nil, err
		}
		if !savetypes.Join(o.step, schema, result).Equal(schema) {
			return nil, &misfitError{result}
		}
		if first = cmp.Or(first, schema); differ == nil && !schema.Equal(first) {
			differ = fault.Finalf(fault.BadInput, "all parts need the same columns, so list them in columns: partition %d has %.40q, and an earlier one %.40q", p, describe(schema), describe(first))
		}
	}
	return first, differ
}

func describe(schema *table.Schema) (columns []string) {
	for _, column := range schema.Columns {
		if column.Type.Kind != table.Text {
			column.Name += " " + column.Type.String()
		}
		columns = append(columns, column.Name)
	}
	return columns
}

// schemaOf returns the schema of the files that are kept, or nil if there are none or they do not show it.
// Where _SUCCESS does not record it, the first file stands for all.
func (o oldFiles) schemaOf(ctx context.Context, kept []string) (schema *table.Schema, err error) {
	if o.previous.Schema != nil && slices.ContainsFunc(kept, func(name string) bool { return o.saved[name] }) {
		return table.DecodeSchema(o.previous.Schema)
	}
	format := o.step.Format
	var reader fileformat.RowReader = parquet.Format{}
	// Another tool's CSV may have any header, or none.
	first := slices.IndexFunc(kept, func(name string) bool { return format.Type == dag.Parquet || format.Header && o.saved[name] })
	if first < 0 {
		return nil, nil
	}
	if format.Type == dag.CSV {
		reader = csv.Format{}
	}
	err = fileformat.WithInput(ctx, o.d.fs, o.parts[kept[first]], func(in *fileformat.Input) error {
		schema, err = reader.Schema(in, dag.Format{Type: format.Type, Header: format.Header, Delimiter: format.Delimiter})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot join the result in %s: %w", o.d.root, err)
	}
	return savetypes.Storable(format.Type, schema)
}
