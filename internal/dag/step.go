// Package dag describes a validated DAGJob: its steps, and the stages and jobs they are cut into.
// It is pure data and arithmetic, shared by the scheduler and the executors.
package dag

import "time"

// Limits that users can meet.
const (
	MaxSteps       = 1000
	MaxPartitions  = 1_000_000
	MaxRecordBytes = 64 << 20
	MaxResultBytes = 32 << 10
)

// Kind is what a step does.
type Kind string

// The step kinds.
const (
	KindRead        Kind = "read"
	KindList        Kind = "list"
	KindItems       Kind = "items"
	KindRange       Kind = "range"
	KindRun         Kind = "run"
	KindAggregate   Kind = "aggregate"
	KindGroup       Kind = "group"
	KindSort        Kind = "sort"
	KindDistinct    Kind = "distinct"
	KindJoin        Kind = "join"
	KindRepartition Kind = "repartition"
	KindSave        Kind = "save"
	KindCount       Kind = "count"
	KindTake        Kind = "take"
)

// Shuffles reports whether records change partition in a step of this kind.
func (k Kind) Shuffles() bool {
	switch k {
	case KindAggregate, KindGroup, KindSort, KindDistinct, KindJoin, KindRepartition:
		return true
	default:
		return false
	}
}

// Step is a step with its params substituted and its defaults applied.
// Only the fields of its Kind are set.
type Step struct {
	Name string
	Kind Kind
	// From, After and Broadcast index Plan.Steps.
	From, After, Broadcast []int
	// Pool indexes Plan.Pools. Cut replaces AnyPool.
	Pool int
	// Partitions is 0 when the data decides.
	Partitions int
	Retries    int
	// Timeout is 0 for none.
	Timeout time.Duration
	// Speculate is nil when the stage decides.
	Speculate  *bool
	Checkpoint bool
	// Finally marks a step of spec.finally.
	Finally bool

	// Path belongs to read, list and save.
	Path string
	// Format belongs to read and save.
	Format Format
	Items  []string
	// Start and End bound a range.
	Start, End int64
	Run        *Run
	// Key belongs to aggregate, group, distinct and the left side of a join.
	Key []Field
	// Order belongs to sort and group.
	Order   []Order
	Compute []Compute
	Join    *Join
	// Limit belongs to take and sort, where 0 means all.
	Limit int64
	// Records is the size of a repartition's partitions, or 0 to spread over Partitions.
	Records int64
	// PartitionBy and Overwrite belong to save.
	PartitionBy []Field
	Overwrite   bool
}

// AnyPool lets a built-in step stay with its neighbours.
const AnyPool = -1

// Field is a tab-separated column, counted from 1, or else a dotted JSON path.
type Field struct {
	Column int
	Path   string
}

// Order is one level of a sort. The zero Field means the whole record.
type Order struct {
	Field               Field
	Numeric, Descending bool
}

// Op is an aggregate function.
type Op string

// The aggregate functions.
const (
	OpCount Op = "Count"
	OpSum   Op = "Sum"
	OpMin   Op = "Min"
	OpMax   Op = "Max"
	OpMean  Op = "Mean"
)

// Compute is one output of an aggregate. A Count with the zero Field counts records.
type Compute struct {
	Op      Op
	Field   Field
	As      string
	Numeric bool
}

// JoinType says which unmatched records a join keeps.
type JoinType string

// The join types.
const (
	JoinInner JoinType = "Inner"
	JoinLeft  JoinType = "Left"
	JoinRight JoinType = "Right"
	JoinFull  JoinType = "Full"
	JoinSemi  JoinType = "Semi"
	JoinAnti  JoinType = "Anti"
)

// Join holds what a join has beyond Step.Key. RightKey is always set.
type Join struct {
	Type        JoinType
	RightKey    []Field
	RightPrefix string
}

// Run is a user's command: a Script or else a Command.
type Run struct {
	Script  string
	Command []string
	// Env holds NAME=value pairs: the params, then the step's own. Later ones win.
	Env        []string
	Persistent bool
	// Batch is 0 for one record a line.
	Batch int
}

// FileType is the encoding of the files read or saved.
type FileType string

// The file types.
const (
	Text    FileType = "Text"
	CSV     FileType = "CSV"
	Parquet FileType = "Parquet"
)

// Compression is how saved files are packed. The zero value is the file type's default.
type Compression string

// The compressions.
const (
	Uncompressed Compression = "None"
	Gzip         Compression = "Gzip"
	Zstd         Compression = "Zstd"
)

// ColumnType is the type of a saved Parquet column.
type ColumnType string

// The column types.
const (
	TypeString    ColumnType = "String"
	TypeInt64     ColumnType = "Int64"
	TypeDouble    ColumnType = "Double"
	TypeBoolean   ColumnType = "Boolean"
	TypeDate      ColumnType = "Date"
	TypeTimestamp ColumnType = "Timestamp"
	TypeBinary    ColumnType = "Binary"
)

// Column names a column to read or save. Type is set for saved Parquet only.
type Column struct {
	Name string
	Type ColumnType
}

// Format says how records map to files.
type Format struct {
	Type FileType
	// Delimiter is a CSV file's one character, or empty when the manifest names none.
	Delimiter   string
	Header      bool
	Columns     []Column
	Compression Compression
}

// Pool is a kind of executor.
type Pool struct {
	Name string
	// SingleUse gives each task that runs a command a fresh executor.
	SingleUse bool
	// Identity stands for all of the pool that decides results: image, env and mounts.
	Identity string
}
