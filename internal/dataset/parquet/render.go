package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/decimal"
)

const (
	secondsPerDay = 24 * 60 * 60
	// unixJulianDay is 1970-01-01 as INT96 timestamps count days.
	unixJulianDay = 2440588
	// maxDecimalScale is far above what any engine writes, and keeps a damaged schema from asking
	// for gigabytes of zeros.
	maxDecimalScale = 1000
)

// renderer adds the values from lo up to hi to out, as JSON.
type renderer func(out *texts, values encoding.Values, lo, hi int)

// newRenderer gives nil for a type that has no JSON form here.
func newRenderer(column *parquet.Column, element *format.SchemaElement) renderer {
	logical := logicalType(column)
	if t, ok := logical.(*format.DecimalType); ok && (t.Scale < 0 || t.Scale > maxDecimalScale) {
		return nil
	}
	switch element.Type.V {
	case format.Boolean:
		return renderBooleans
	case format.Int32:
		one := integerForm(logical, math.MaxUint32)
		return each((*encoding.Values).Int32, func(dst []byte, v int32) []byte { return one(dst, int64(v)) })
	case format.Int64:
		return each((*encoding.Values).Int64, integerForm(logical, math.MaxUint64))
	case format.Int96:
		return each((*encoding.Values).Int96, appendInt96)
	case format.Float:
		return each((*encoding.Values).Float, func(dst []byte, v float32) []byte { return appendFloat(dst, float64(v), 32) })
	case format.Double:
		return each((*encoding.Values).Double, appendDouble)
	case format.ByteArray:
		return eachByteArray(bytesForm(logical, element))
	case format.FixedLenByteArray:
		return eachFixedArray(bytesForm(logical, element))
	default:
		return nil
	}
}

// notInteger is the scale of a column whose JSON is not the stored integer with a point put in.
const notInteger = -1

func integerScale(column *parquet.Column, element *format.SchemaElement) int {
	if element.Type.V != format.Int32 && element.Type.V != format.Int64 {
		return notInteger
	}
	switch t := logicalType(column).(type) {
	case nil:
		return 0
	case *format.DecimalType:
		return int(t.Scale)
	case *format.IntType:
		if t.IsSigned {
			return 0
		}
	}
	return notInteger
}

func each[T any](typed func(*encoding.Values) []T, one func([]byte, T) []byte) renderer {
	// Kept outside the call, where its address would make it an allocation.
	var current encoding.Values
	return func(out *texts, values encoding.Values, lo, hi int) {
		current = values
		for _, v := range typed(&current)[lo:hi] {
			out.add(one(out.data, v))
		}
	}
}

func eachByteArray(one func(dst, value []byte) []byte) renderer {
	return func(out *texts, values encoding.Values, lo, hi int) {
		data, offsets := values.ByteArray()
		for i := lo; i < hi; i++ {
			out.add(one(out.data, data[offsets[i]:offsets[i+1]]))
		}
	}
}

func eachFixedArray(one func(dst, value []byte) []byte) renderer {
	return func(out *texts, values encoding.Values, lo, hi int) {
		data, size := values.FixedLenByteArray()
		for i := lo; i < hi; i++ {
			out.add(one(out.data, data[i*size:(i+1)*size]))
		}
	}
}

func renderBooleans(out *texts, values encoding.Values, lo, hi int) {
	bits := values.Boolean()
	for i := lo; i < hi; i++ {
		out.add(strconv.AppendBool(out.data, bits[i/8]>>(i%8)&1 == 1))
	}
}

// integerForm takes the mask that makes the stored type unsigned.
func integerForm(logical format.LogicalTypeValue, mask uint64) func([]byte, int64) []byte {
	switch t := logical.(type) {
	case *format.DecimalType:
		return func(dst []byte, v int64) []byte { return appendDecimal(dst, v, int(t.Scale)) }
	case *format.DateType:
		return func(dst []byte, days int64) []byte {
			return appendTime(dst, time.Unix(days*secondsPerDay, 0), time.DateOnly)
		}
	case *format.TimeType:
		instant := instantIn(t.Unit)
		return func(dst []byte, v int64) []byte { return appendTime(dst, instant(v), "15:04:05.999999999") }
	case *format.TimestampType:
		instant, layout := instantIn(t.Unit), time.RFC3339Nano
		if !t.IsAdjustedToUTC {
			layout = "2006-01-02T15:04:05.999999999"
		}
		return func(dst []byte, v int64) []byte { return appendTime(dst, instant(v), layout) }
	case *format.IntType:
		if !t.IsSigned {
			return func(dst []byte, v int64) []byte { return strconv.AppendUint(dst, uint64(v)&mask, 10) }
		}
	}
	return func(dst []byte, v int64) []byte { return strconv.AppendInt(dst, v, 10) }
}

func instantIn(unit format.TimeUnit) func(int64) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli
	case *format.MicroSeconds:
		return time.UnixMicro
	default:
		return func(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds) }
	}
}

func appendTime(dst []byte, t time.Time, layout string) []byte {
	return append(t.UTC().AppendFormat(append(dst, '"'), layout), '"')
}

func appendInt96(dst []byte, v deprecated.Int96) []byte {
	days, nanoseconds := int64(int32(v[2]))-unixJulianDay, int64(v[1])<<32|int64(v[0])
	return appendTime(dst, time.Unix(days*secondsPerDay, nanoseconds), time.RFC3339Nano)
}

func holdsText(logical format.LogicalTypeValue) bool {
	switch logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return true
	default:
		return false
	}
}

func bytesForm(logical format.LogicalTypeValue, element *format.SchemaElement) func(dst, value []byte) []byte {
	if _, half := element.LogicalType.Value.(*format.Float16Type); half {
		return func(dst, v []byte) []byte {
			return appendFloat(dst, float64(float16.Frombits(binary.LittleEndian.Uint16(v)).Float32()), 32)
		}
	}
	if holdsText(logical) {
		return record.AppendString
	}
	switch t := logical.(type) {
	case *format.UUIDType:
		return appendUUID
	case *format.DecimalType:
		return func(dst, v []byte) []byte { return appendWideDecimal(dst, v, int(t.Scale)) }
	default:
		return func(dst, v []byte) []byte { return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v), '"') }
	}
}

func appendUUID(dst, v []byte) []byte {
	separator := byte('"')
	for _, n := range [...]int{4, 2, 2, 2, 6} {
		dst, v, separator = hex.AppendEncode(append(dst, separator), v[:n]), v[n:], '-'
	}
	return append(dst, '"')
}

func appendDecimal(dst []byte, unscaled int64, scale int) []byte {
	return decimal.PlacePoint(strconv.AppendInt(dst, unscaled, 10), len(dst), scale)
}

// appendWideDecimal takes a big-endian two's complement integer.
func appendWideDecimal(dst, v []byte, scale int) []byte {
	var small int64
	negative := len(v) > 0 && v[0] >= 0x80
	if negative {
		small = -1
	}
	for _, b := range v {
		if small<<8>>8 != small {
			large := new(big.Int).SetBytes(v)
			if negative {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v))))
			}
			return decimal.PlacePoint(large.Append(dst, 10), len(dst), scale)
		}
		small = small<<8 | int64(b)
	}
	return appendDecimal(dst, small, scale)
}

// appendDouble has a short way for whole hundredths, as prices are. Under 15 digits, a decimal
// that reads back as v is the shortest that does.
func appendDouble(dst []byte, v float64) []byte {
	hundredths := math.RoundToEven(v * 100)
	if v == 0 || math.Abs(hundredths) >= 1e15 || hundredths/100 != v {
		return appendFloat(dst, v, 64)
	}
	unscaled, scale := int64(hundredths), 2
	for scale > 0 && unscaled%10 == 0 {
		unscaled, scale = unscaled/10, scale-1
	}
	return appendDecimal(dst, unscaled, scale)
}

func appendFloat(dst []byte, v float64, bits int) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(dst, `"NaN"`...)
	case math.IsInf(v, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(v, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, v, 'e', -1, bits)
	default:
		return strconv.AppendFloat(dst, v, 'f', -1, bits)
	}
}
