package arrowipc

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

// These are the numbers of fields in the tables of Arrow's Message.fbs and Schema.fbs.
const (
	messageHeader, messageMetadata                             = 2, 4
	schemaFields, schemaMetadata                               = 1, 2
	fieldTypeTag, fieldTypeTable, fieldChildren, fieldMetadata = 2, 3, 5, 6
	unionTypeIDs                                               = 1
	dictionaryData                                             = 1
	batchVariadicCounts                                        = 4

	unionTag = 14
	// maxTypeDepth keeps a schema within what a cache can store.
	maxTypeDepth = 100
)

var errLengths = errors.New("its metadata claims more than it holds")

// lengthCheck goes through the lengths in a message's metadata by which Arrow's reader allocates unchecked.
// One damaged length could otherwise end the executor. It panics at a fault, as that reader does.
type lengthCheck struct {
	// left is the number of entries that the metadata still has room for.
	left int64
}

func checkLengths(metadata []byte, kind ipc.MessageType) {
	c := lengthCheck{left: int64(len(metadata) / flatbuffers.SizeUOffsetT)}
	message := flatbuffers.Table{Bytes: metadata, Pos: flatbuffers.GetUOffsetT(metadata)}
	c.vector(message, messageMetadata)
	switch header := inner(message, messageHeader); kind {
	case ipc.MessageSchema:
		c.vector(header, schemaMetadata)
		c.fields(header, schemaFields, 0)
	case ipc.MessageDictionaryBatch:
		c.batch(inner(header, dictionaryData))
	case ipc.MessageRecordBatch:
		c.batch(header)
	}
}

// A table lists where its fields are, after two sizes.
func slot(field int) flatbuffers.VOffsetT {
	return flatbuffers.VOffsetT((2 + field) * flatbuffers.SizeVOffsetT)
}

func inner(t flatbuffers.Table, field int) flatbuffers.Table {
	offset := flatbuffers.UOffsetT(t.Offset(slot(field)))
	if offset == 0 {
		panic(errLengths)
	}
	t.Union(&t, offset)
	return t
}

func (c *lengthCheck) spend(entries int64) {
	if entries < 0 || entries > c.left {
		panic(errLengths)
	}
	c.left -= entries
}

// vector gives where a vector starts, and its number of entries.
func (c *lengthCheck) vector(t flatbuffers.Table, field int) (start, length flatbuffers.UOffsetT) {
	offset := flatbuffers.UOffsetT(t.Offset(slot(field)))
	if offset == 0 {
		return 0, 0
	}
	c.spend(int64(t.VectorLen(offset)))
	return t.Vector(offset), flatbuffers.UOffsetT(t.VectorLen(offset))
}

func (c *lengthCheck) fields(t flatbuffers.Table, list, depth int) {
	if depth > maxTypeDepth {
		panic("its types are nested too deeply")
	}
	start, length := c.vector(t, list)
	for i := range length {
		field := flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(start + i*flatbuffers.SizeUOffsetT)}
		if field.GetByteSlot(slot(fieldTypeTag), 0) == unionTag {
			c.vector(inner(field, fieldTypeTable), unionTypeIDs)
		}
		c.vector(field, fieldMetadata)
		c.fields(field, fieldChildren, depth+1)
	}
}

func (c *lengthCheck) batch(t flatbuffers.Table) {
	start, length := c.vector(t, batchVariadicCounts)
	for i := range length {
		c.spend(t.GetInt64(start + i*flatbuffers.SizeInt64))
	}
}
