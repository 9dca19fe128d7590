package protocol

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/fxamacker/cbor/v2"

	"dagjob.dev/dagjob/internal/packed"
)

// HeldOutputs is the outputs that an executor keeps. It stores them as they go on the wire, at a quarter of
// the size of an Output. The zero value is empty.
type HeldOutputs struct {
	// Each record is the output's stage as a varint, and then its CBOR.
	records packed.Map[TaskID]
	scratch bytes.Buffer
}

// Put adds an output.
func (h *HeldOutputs) Put(output *Output) {
	h.scratch.Reset()
	h.scratch.Write(binary.AppendVarint(h.scratch.AvailableBuffer(), int64(output.Stage)))
	if err := cbor.MarshalToBuffer(output, &h.scratch); err != nil {
		panic(err) // The type holds nothing that CBOR cannot express.
	}
	h.records.Put(output.Task, h.scratch.Bytes())
}

// Has reports whether a task's output is held.
func (h *HeldOutputs) Has(task TaskID) bool {
	_, found := h.records.Get(task)
	return found
}

// Delete removes a task's output, and reports whether it was held.
func (h *HeldOutputs) Delete(task TaskID) bool {
	_, found := h.records.Delete(task)
	return found
}

// Len counts the outputs.
func (h *HeldOutputs) Len() int { return h.records.Len() }

// Stages visits each output's task and stage. The output that is being visited may be deleted.
func (h *HeldOutputs) Stages() iter.Seq2[TaskID, int] {
	return func(yield func(TaskID, int) bool) {
		for task, record := range h.records.All() {
			if stage, _ := binary.Varint(record); !yield(task, int(stage)) {
				return
			}
		}
	}
}

// Snapshot returns the outputs as they are now, for SendInventory.
func (h *HeldOutputs) Snapshot() *HeldOutputs { return &HeldOutputs{records: h.records.Snapshot()} }

// SendInventory sends an inventory whose Held is nil, with held in its place. Unlike Send, it never has the
// whole message in memory.
func SendInventory(c *Conn, inventory *Inventory, held *HeldOutputs) error {
	if held.Len() == 0 {
		return Send(c, inventory)
	}
	head, err := cbor.Marshal(inventory)
	if err != nil {
		return err
	}
	const key = "Held"
	head[0]++ // The first byte of a map with fewer than 24 keys counts them.
	head = append(append(head, majorText<<5|byte(len(key))), key...)
	head = binary.BigEndian.AppendUint32(append(head, majorArray<<5|fourByteArgument), uint32(held.Len()))
	out := bufio.NewWriterSize(impatient{c.raw}, readBytes)
	_, _ = out.Write(head) // Flush returns the first error of any write.
	for _, record := range held.records.All() {
		_, stageBytes := binary.Varint(record)
		_, _ = out.Write(record[stageBytes:])
	}
	return out.Flush()
}
