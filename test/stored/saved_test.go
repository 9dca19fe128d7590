package stored_test

import (
	"testing"

	"dagjob.dev/dagjob/internal/fault"
)

// savedRows are the items of saves.yaml.
var savedRows = []string{
	`{"shop":"north","id":1,"price":1.5,"paid":true,"day":"2026-03-01","note":"a, \"b\""}`,
	`{"shop":"south","id":2,"price":4.25,"paid":false,"day":"2026-03-02","note":"é"}`,
	`{"shop":"north","id":3,"price":null,"paid":null,"day":null,"note":null}`,
}

func TestSavedResultsAreRead(t *testing.T) {
	w := newWorkspace(t)
	w.sameLines("Text", w.records("path: out/text"), savedRows...)
	w.sameLines("Parquet", w.records("path: out/parquet, format: Parquet"), savedRows...)
	w.sameLines("CSV", w.records("path: out/csv, format: CSV"),
		`{"shop":"north","id":"1","price":"1.5","paid":"true","day":"2026-03-01","note":"a, \"b\""}`,
		`{"shop":"south","id":"2","price":"4.25","paid":"false","day":"2026-03-02","note":"é"}`,
		`{"shop":"north","id":"3","price":null,"paid":null,"day":null,"note":null}`,
	)
}

func TestASavedResultIsReplacedOnlyByAnOverwrite(t *testing.T) {
	w := newWorkspace(t)
	const source = "{name: in, items: [new]}"
	if status := w.local(source, "{name: out, from: [in], save: {path: out/text}}"); status.Reason != string(fault.OutputExists) {
		t.Errorf("a save without overwrite ended %s: %s: %s", status.Phase, status.Reason, status.Message)
	}
	// An overwrite removes only the files that the old _SUCCESS lists.
	w.succeeded(w.local(source, "{name: out, from: [in], save: {path: out/text, overwrite: true}}"))
	w.sameLines("the new result", w.records("path: out/text"), "new")
}

func TestAnOverwriteReplacesOneFolderOfAPartitionedResult(t *testing.T) {
	w := newWorkspace(t)
	w.succeeded(w.local(
		`{name: in, items: ['{"shop":"north","id":9,"price":0.5,"paid":true,"day":"2026-03-09","note":"new"}']}`,
		`{name: out, from: [in], save: {path: out/parquet, format: Parquet, partitionBy: [shop], overwrite: true, columns: [
			{name: shop, type: String}, {name: id, type: Int64}, {name: price, type: Double},
			{name: paid, type: Boolean}, {name: day, type: Date}, {name: note, type: String}]}}`,
	))
	w.sameLines("the result", w.records("path: out/parquet, format: Parquet, columns: [id, shop]"),
		`{"id":9,"shop":"north"}`, `{"id":2,"shop":"south"}`)
}
