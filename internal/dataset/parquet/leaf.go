package parquet

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"dagjob.dev/dagjob/internal/record"
)

// renderValues is how many values of a page become text at a time: few enough to stay in the cache.
const renderValues = 256

var errColumnEnded = errors.New("a column ends before the last row")

// texts holds values as JSON.
type texts struct {
	data   []byte
	bounds []int
}

func (t *texts) reset() { t.data, t.bounds = t.data[:0], append(t.bounds[:0], 0) }

// add takes data with one more value appended.
func (t *texts) add(data []byte) { t.data, t.bounds = data, append(t.bounds, len(data)) }

func (t *texts) at(i int) []byte { return t.data[t.bounds[i]:t.bounds[i+1]] }

// leaf walks the entries of one column in a row group. It makes text of values in runs, and of a
// dictionary only once.
type leaf struct {
	index   int
	defined byte
	render  renderer
	// scale is the number of decimals in a stored integer, or notInteger.
	scale int
	// isString means that stored bytes are the text of a JSON string.
	isString bool

	pages parquet.Pages
	page  parquet.Page
	err   error
	// The page has count entries, nulls included, and at is the next one.
	at, count                int
	definitions, repetitions []byte
	// values holds the page's stored entries that are not null, and indexes the same where they
	// point into a dictionary. taken counts those used.
	values        encoding.Values
	indexes       []int32
	stored, taken int
	// run holds the text of the values from runStart up to runEnd.
	run              texts
	runStart, runEnd int
	dictionary       texts
}

func (l *leaf) open(pages parquet.Pages) {
	l.pages, l.err, l.at, l.count = pages, nil, 0, 0
	l.dictionary.bounds = l.dictionary.bounds[:0]
}

func (l *leaf) close() {
	l.release()
	_ = l.pages.Close()
}

func (l *leaf) release() {
	if l.page != nil {
		parquet.Release(l.page)
		l.page = nil
	}
}

// ready makes sure that there is a next entry.
func (l *leaf) ready() error {
	for l.at == l.count && l.err == nil {
		l.release()
		if l.page, l.err = l.pages.ReadPage(); l.err == nil {
			l.takePage()
		} else if errors.Is(l.err, io.EOF) {
			l.err = errColumnEnded
		}
	}
	return l.err
}

func (l *leaf) takePage() {
	l.at, l.count = 0, int(l.page.NumValues())
	l.definitions, l.repetitions = l.page.DefinitionLevels(), l.page.RepetitionLevels()
	l.stored, l.taken, l.runEnd, l.indexes = l.count-int(l.page.NumNulls()), 0, 0, nil
	if l.stored == 0 {
		return
	}
	l.values = l.page.Data()
	dictionary := l.page.Dictionary()
	if dictionary == nil {
		return
	}
	l.indexes = l.values.Int32()
	if len(l.dictionary.bounds) == 0 {
		l.dictionary.reset()
		l.render(&l.dictionary, dictionary.Page().Data(), 0, dictionary.Len())
	}
}

func (l *leaf) definition() byte {
	if l.defined == 0 {
		return 0
	}
	return l.definitions[l.at]
}

var jsonNull = []byte("null")

// next gives the next entry, which must be ready. It is valid until the next call.
func (l *leaf) next() []byte {
	null := l.definition() < l.defined
	l.at++
	if null {
		return jsonNull
	}
	l.taken++
	if l.indexes != nil {
		return l.dictionary.at(int(l.indexes[l.taken-1]))
	}
	return l.text(int32(l.taken - 1))
}

// text is record.Column's Text, for the current page.
func (l *leaf) text(pick int32) []byte {
	i := int(pick)
	switch {
	case pick == record.NullPick:
		return jsonNull
	case l.indexes != nil:
		return l.dictionary.at(i)
	case i < l.runStart || i >= l.runEnd:
		l.runStart, l.runEnd = i, min(i+renderValues, l.stored)
		l.run.reset()
		l.render(&l.run, l.values, l.runStart, l.runEnd)
	}
	return l.run.at(i - l.runStart)
}
