package table

import (
	"encoding/binary"

	"github.com/fxamacker/cbor/v2"

	"dagjob.dev/dagjob/internal/fault"
)

// formatVersion begins every encoded schema, and covers the cells that it describes.
const formatVersion = 1

// Names carry users' bytes, which need not be UTF-8. Each level of a type takes three of CBOR.
var decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxNestedLevels: 1024}.DecMode()

// Encode gives the stored form of a schema. Equal schemas give equal bytes.
func (s *Schema) Encode() []byte {
	body, err := cbor.Marshal(s)
	if err != nil {
		panic(err) // The type holds nothing that CBOR cannot express.
	}
	return append([]byte{formatVersion}, body...)
}

// DecodeSchema reads what Encode wrote.
func DecodeSchema(data []byte) (*Schema, error) {
	if len(data) > 0 && data[0] != formatVersion {
		return nil, fault.Finalf(fault.StorageError, "stored rows have format version %d, but this release reads only version %d", data[0], formatVersion)
	}
	schema := new(Schema)
	if len(data) == 0 || decoding.Unmarshal(data[1:], schema) != nil {
		return nil, fault.Errorf(fault.StorageError, "a stored schema is damaged")
	}
	return schema, nil
}

// A segment of cached rows starts with one of these marks. A schema holds for the batches after it.
// A batch is its number of rows as a uvarint, and then for each column a uint32 length and the cells.
const (
	markSchema = 's'
	markBatch  = 'b'
)

// Encoder turns batches into the segments of a cache.
type Encoder struct {
	schema  *Schema
	segment []byte
}

// Encode passes on a batch's segment, after one for its schema if that is new.
func (e *Encoder) Encode(batch *Batch, write func(segment []byte) error) error {
	if !batch.Schema.Equal(e.schema) {
		if err := write(append([]byte{markSchema}, batch.Schema.Encode()...)); err != nil {
			return err
		}
	}
	e.schema = batch.Schema
	vectors, err := batch.Columns()
	if err != nil || batch.Len == 0 {
		return err
	}
	segment := binary.AppendUvarint(append(e.segment[:0], markBatch), uint64(batch.Len))
	for _, v := range vectors {
		segment = append(segment, 0, 0, 0, 0)
		start := len(segment)
		segment = v.appendCells(segment)
		binary.LittleEndian.PutUint32(segment[start-4:], uint32(len(segment)-start))
	}
	e.segment = segment
	return write(segment)
}

// Decoder turns an Encoder's segments back into batches. It decodes only the columns that are asked for.
type Decoder struct {
	schema *Schema
	cells  [][]byte
	whole  []*Vector
	batch  Batch
}

// Decode gives a batch that is valid as long as the segment is. That of a schema is empty.
func (d *Decoder) Decode(segment []byte) (_ *Batch, err error) {
	var rows uint64
	if segment[0] == markSchema {
		if d.schema, err = DecodeSchema(segment[1:]); err != nil {
			return nil, err
		}
		d.cells, d.whole = make([][]byte, len(d.schema.Columns)), NewBuilder(d.schema).Vectors
	} else {
		var size int
		rows, size = binary.Uvarint(segment[1:])
		segment = segment[1+size:]
		for i, v := range d.whole {
			end := 4 + binary.LittleEndian.Uint32(segment)
			d.cells[i], segment = segment[4:end], segment[end:]
			v.Reset(v.Type)
		}
	}
	d.batch.Set(d.schema, int(rows), nil, d)
	return &d.batch, nil
}

// Gather implements Source.
func (d *Decoder) Gather(column int, rows []int32, dst *Vector) error {
	whole := d.whole[column]
	if rows == nil && whole.Len == 0 {
		dst.Reset(whole.Type)
		dst.readCells(d.cells[column])
		return nil
	}
	if cells := d.cells[column]; len(cells) > 0 {
		whole.readCells(cells)
		d.cells[column] = nil
	}
	if rows == nil {
		rows = FirstRows(whole.Len)
	}
	dst.Take(whole, rows)
	return nil
}

// Place implements Source.
func (d *Decoder) Place(int) string { return "" }
