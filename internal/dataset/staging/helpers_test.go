package staging_test

import (
	"errors"
	"strings"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset"
	"dagjob.dev/dagjob/internal/dataset/commit"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/savetypes"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// partition writes the records of one partition, as often as it is called.
type partition func(table.Stream) error

// lines is a partition with a batch for each line.
func lines(records ...string) partition {
	return func(out table.Stream) error {
		for _, line := range records {
			if _, err := out.Write([]byte(line + "\n")); err != nil {
				return err
			}
		}
		return nil
	}
}

var looseKinds = map[string]table.Kind{"Null": table.Null, "Text": table.Text, "JSON": table.JSON, "Number": table.Number}

// rows is a partition of rows. columns are NAME:TYPE, with no names for Positional rows. A row's values
// are separated by |, and an empty one is null.
func rows(t Tester, columns []string, values ...string) partition {
	t.Helper()
	schema := &table.Schema{Positional: strings.HasPrefix(columns[0], ":")}
	var vectors []*table.Vector
	for i, column := range Named(columns...) {
		kind, loose := looseKinds[string(column.Type)]
		typ, texts := table.Type{Kind: kind}, new(table.Vector)
		if !loose {
			var err error
			typ, err = table.ParseType(string(column.Type))
			Must(t, err)
		}
		if texts.Reset(table.Type{Kind: table.Text}); kind == table.JSON {
			texts.Reset(typ)
		}
		for _, row := range values {
			if text := strings.Split(row, "|")[i]; text == "" {
				texts.AppendNull()
			} else {
				texts.AppendBytes([]byte(text))
			}
		}
		schema.Columns, vectors = append(schema.Columns, table.Column{Name: column.Name, Type: typ}), append(vectors, new(table.Vector))
		Must(t, cast.To(vectors[i], texts, typ))
	}
	var batch table.Batch
	batch.Set(schema, len(values), vectors, nil)
	return func(out table.Stream) error { return out.WriteRows(&batch) }
}

// job is a save that goes through the stages which the scheduler would run.
type job struct {
	Save
	t          Tester
	partitions []partition
	tasks      protocol.TaskID
}

func newJob(t Tester, root, uid string, format dag.Format, by []string, partitions ...partition) *job {
	j := &job{Save: NewSave(root, uid, true), t: t, partitions: partitions}
	j.Step.Format = format
	for _, name := range by {
		j.Step.PartitionBy = append(j.Step.PartitionBy, dag.Field{Path: name})
	}
	return j
}

func (j *job) infer() (err error) {
	merger := savetypes.NewMerger(j.Step)
	for _, write := range j.partitions {
		observer := savetypes.NewObserver(j.Step)
		if err := write(observer); err != nil {
			return err
		}
		if err := merger.Add(observer.Summary()); err != nil {
			return err
		}
	}
	j.Schema, err = merger.Schema()
	return err
}

func (j *job) stage() error {
	if err := j.infer(); err != nil {
		return err
	}
	for p, write := range j.partitions {
		j.tasks++
		w, err := j.NewWriter(j.t.Context(), p, j.tasks, &events.TaskMetrics{})
		if err != nil {
			return err
		}
		if err = write(w); err == nil {
			err = w.Finish()
		}
		if w.Abort(); err != nil {
			return err
		}
	}
	return nil
}

// commit stages everything once more if the commit asks for that.
func (j *job) commit() error {
	err := j.Commit(j.t.Context(), len(j.partitions))
	if !errors.Is(err, commit.ErrStagedFilesMissing) {
		return err
	}
	if err := j.stage(); err != nil {
		return err
	}
	return j.Commit(j.t.Context(), len(j.partitions))
}

func (j *job) run() error {
	defer func() { Must(j.t, commit.Sweep(j.t.Context(), j.Step.Path, j.UID)) }()
	if err := j.Preflight(j.t.Context()); err != nil {
		return err
	}
	if err := j.stage(); err != nil {
		return err
	}
	return j.commit()
}

// typesIn lists the columns that a read of Parquet gives, as "NAME TYPE, ...".
func typesIn(t Tester, path string) string {
	t.Helper()
	splits := MemoryBlock{}
	_, err := dataset.List(t.Context(), ReadStep(path, ParquetWith(), 0), splits)
	Must(t, err)
	schema, err := dataset.Schema(t.Context(), splits)
	Must(t, err)
	all := table.Type{Kind: table.Struct, Members: schema.Columns}.String()
	return all[len("Struct(") : len(all)-1]
}
