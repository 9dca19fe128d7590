package record

import "encoding/binary"

const (
	// labelBytes is what two words compare.
	labelBytes = 16
	// maxLabels bounds what is remembered of an object that has very many members.
	maxLabels = 256
)

// label is the text from a member's opening quote up to its value, as it was last seen at one
// position in an object. Records nearly always repeat it, and two comparisons then stand in for
// scanning, checking and looking up the name.
type label struct {
	text, mask [2]uint64
	length     int
	// member is nil when no path needs it.
	member *pathNode
}

// begins reports whether data starts with the label, and then at once with a value. Near the end
// of a record it looks on into the batch, at bytes that the mask hides.
func (l *label) begins(data []byte) bool {
	return l.length < len(data) && cap(data) >= labelBytes && data[l.length] > ' ' && l.matches(data[:labelBytes])
}

func (l *label) matches(data []byte) bool {
	return (binary.LittleEndian.Uint64(data)^l.text[0])&l.mask[0]|(binary.LittleEndian.Uint64(data[8:])^l.text[1])&l.mask[1] == 0
}

// remember notes the label of the given length at the start of data. Positions come in order.
func (n *pathNode) remember(position int, data []byte, length int, member *pathNode) {
	if position >= maxLabels {
		return
	}
	if position == len(n.labels) {
		// No member begins with a zero, so this matches none.
		n.labels = append(n.labels, label{mask: [2]uint64{0xff}, length: 1})
	}
	if length > labelBytes || cap(data) < labelBytes {
		return
	}
	data = data[:labelBytes]
	n.labels[position] = label{
		text:   [2]uint64{binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])},
		mask:   [2]uint64{1<<(8*length) - 1, 1<<(8*max(length-8, 0)) - 1},
		length: length, member: member,
	}
}
