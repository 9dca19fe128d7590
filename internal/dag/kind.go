package dag

// Kind is what a step does. Its value is the step's key in a manifest.
type Kind string

// The step kinds. Each has a row in kinds.
const (
	KindRead        Kind = "read"
	KindList        Kind = "list"
	KindItems       Kind = "items"
	KindRange       Kind = "range"
	KindRejects     Kind = "rejects"
	KindRun         Kind = "run"
	KindSelect      Kind = "select"
	KindAggregate   Kind = "aggregate"
	KindWindow      Kind = "window"
	KindGroup       Kind = "group"
	KindSort        Kind = "sort"
	KindDistinct    Kind = "distinct"
	KindJoin        Kind = "join"
	KindRepartition Kind = "repartition"
	KindGroupFiles  Kind = "groupFiles"
	KindSave        Kind = "save"
	KindCount       Kind = "count"
	KindTake        Kind = "take"
)

// Class says how a kind of step stands to its input, which decides where stages end.
type Class uint8

// The classes. The zero Class is that of an unknown kind.
const (
	// Source steps make records and take none.
	Source Class = iota + 1
	// Narrow steps turn each partition into one partition, within the task that makes it.
	Narrow
	// Shuffle steps move records between partitions.
	Shuffle
	// Sink steps take records and give none.
	Sink
)

// Traits is all that validation and the cut into stages need to know of a kind.
type Traits struct {
	Class Class
	// Lists means that a RoleList chore finds the step's files first.
	Lists bool
	// Sides is the exact number of steps in from, for a kind that does not read them as a union.
	Sides int
	// Action is the role of the step's stage when nothing reads the step. A kind without one must be read.
	Action Role
	// Before and After are the chores around that stage, or empty.
	Before, After Role
}

var kinds = map[Kind]Traits{
	KindRead:        {Class: Source, Lists: true},
	KindList:        {Class: Source, Lists: true},
	KindItems:       {Class: Source},
	KindRange:       {Class: Source},
	KindRejects:     {Class: Source},
	KindRun:         {Class: Narrow, Action: RoleCommand},
	KindSelect:      {Class: Narrow},
	KindWindow:      {Class: Shuffle},
	KindAggregate:   {Class: Shuffle},
	KindGroup:       {Class: Shuffle},
	KindSort:        {Class: Shuffle},
	KindDistinct:    {Class: Shuffle},
	KindJoin:        {Class: Shuffle, Sides: 2},
	KindRepartition: {Class: Shuffle},
	KindGroupFiles:  {Class: Shuffle},
	KindSave:        {Class: Sink, Action: RoleSave, Before: RolePreflight, After: RoleCommit},
	KindCount:       {Class: Sink, Action: RoleCount},
	KindTake:        {Class: Sink, Action: RoleTake, After: RoleCollect},
}

// Traits describes the kind.
func (k Kind) Traits() Traits { return kinds[k] }

// Shuffles reports whether records change partition in a step of this kind.
func (k Kind) Shuffles() bool { return kinds[k].Class == Shuffle }
