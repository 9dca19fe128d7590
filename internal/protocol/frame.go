package protocol

import (
	"bytes"
	"errors"
	"io"
)

// A CBOR item starts with a byte that holds its major type and five more bits. Those are its argument, or say
// that the argument takes the next 1, 2, 4 or 8 bytes (RFC 8949, section 3).
const (
	majorBytes, majorText, majorArray, majorMap, majorTag = 2, 3, 4, 5, 6
	oneByteArgument, fourByteArgument, eightByteArgument  = 24, 26, 27
)

const (
	// readBytes is the least room that a read is given.
	readBytes = 32 << 10
	// maxKeptBytes is the largest buffer that is kept for the next message.
	maxKeptBytes = 1 << 20
)

var (
	errTooLarge  = errors.New("message is too large")
	errMalformed = errors.New("message is not CBOR of definite length")
)

// framer cuts a stream into messages, and looks at each byte once. The library's Decoder checks a message
// from its start after every read, which takes quadratic time on a table of a million blocks.
type framer struct {
	in     io.Reader
	buffer *bytes.Buffer
}

// next returns a message of at most limit bytes. It is valid until the next call.
func (f *framer) next(limit int) ([]byte, error) {
	for scan := (itemScan{items: 1}); ; {
		whole, err := scan.advance(f.buffer.Bytes(), limit)
		if err != nil {
			return nil, err
		}
		if whole {
			message := f.buffer.Next(scan.end)
			if f.buffer.Cap() > maxKeptBytes {
				f.buffer = bytes.NewBuffer(bytes.Clone(f.buffer.Bytes()))
			}
			return message, nil
		}
		f.buffer.Grow(readBytes)
		room := f.buffer.AvailableBuffer()
		n, err := f.in.Read(room[:cap(room)])
		f.buffer.Write(room[:n])
		if n == 0 && err != nil {
			return nil, err
		}
	}
}

// itemScan finds the end of a CBOR item whose bytes come in pieces.
type itemScan struct {
	// items counts those that have yet to start, nested ones included. end is where the next one does.
	items, end int
}

// advance goes on through data, and reports whether that holds the whole item.
func (s *itemScan) advance(data []byte, limit int) (whole bool, err error) {
	for s.items > 0 && s.end < len(data) {
		major, argument, head := data[s.end]>>5, uint64(data[s.end]&31), 1
		if argument > eightByteArgument {
			return false, errMalformed
		}
		if argument >= oneByteArgument {
			if head += 1 << (argument - oneByteArgument); s.end+head > len(data) {
				return false, nil
			}
			argument = 0
			for _, b := range data[s.end+1 : s.end+head] {
				argument = argument<<8 | uint64(b)
			}
		}
		s.items, s.end = s.items-1, s.end+head
		switch length := int(min(argument, uint64(limit))); major {
		case majorBytes, majorText:
			s.end += length
		case majorArray:
			s.items += length
		case majorMap:
			s.items += 2 * length
		case majorTag:
			s.items++
		}
		if s.end+s.items > limit {
			return false, errTooLarge
		}
	}
	return s.items == 0 && s.end <= len(data), nil
}
