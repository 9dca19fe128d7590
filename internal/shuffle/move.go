package shuffle

import (
	"context"
	"errors"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
)

// Pull copies blocks from a peer to this executor, and verifies the checksum of every segment. After a
// failure some blocks may have been copied, and the caller drops those that it does not want.
func (m *Manager) Pull(ctx context.Context, from protocol.ExecutorID, outputs []protocol.Output) error {
	// The outputs may belong to different stages, so their partitions are not unique. The reader is
	// given each output's position in the list as its partition.
	blocks := make([]protocol.Block, len(outputs))
	for i := range outputs {
		blocks[i] = heldBy(from, &outputs[i])
	}
	writer, filling := m.NewWriter(), 0
	defer func() { writer.Close() }()
	finishBefore := func(next int) error {
		for ; filling < next; filling++ {
			output := outputs[filling]
			if err := writer.Finish(&output); err != nil {
				return err
			}
			writer.Close()
			writer = m.NewWriter()
		}
		return nil
	}
	reader := m.NewReader(dag.NoStage, 0, blocks, &Traffic{})
	err := reader.Read(ctx, block.Across(reader, 0, AllBuckets), func(segment block.Segment) error {
		if err := finishBefore(segment.Partition); err != nil {
			return err
		}
		return writer.Append(segment.Bucket, segment.Data)
	})
	var fetchErr *FetchError
	if errors.As(err, &fetchErr) {
		output := outputs[fetchErr.Missing.Partition]
		fetchErr.Missing.Stage, fetchErr.Missing.Partition = output.Stage, output.Partition
	}
	if err != nil {
		return err
	}
	return finishBefore(len(outputs))
}

// heldBy locates an output on an executor. An output of no bytes has no block, and so no holder.
func heldBy(executor protocol.ExecutorID, output *protocol.Output) protocol.Block {
	if output.Bytes == 0 {
		return protocol.Block{Task: output.Task, Holder: protocol.Nowhere}
	}
	return protocol.Block{Task: output.Task, Holder: protocol.Holder(executor)}
}
