package dag

import "slices"

// Plan is a DAGJob cut into stages. It never changes during a run.
type Plan struct {
	Steps []Step
	Pools []Pool
	// Store is spec.store's path, or empty.
	Store string
	// Stages is indexed by id. The stages that move records come first, parents before children;
	// the chores follow.
	Stages []Stage
	// Order lists every stage id, each after all that it depends on.
	Order []int
	Jobs  []Job
}

// Job is the work of one action.
type Job struct {
	ID   int
	Step int
	// Preflight must succeed before any other stage is submitted for the job. It may be NoStage.
	Preflight int
	// Final is the stage whose completion ends the job.
	Final int
	// Stages lists, in Plan.Order, the job's own stages and all that it takes data from.
	Stages  []int
	Finally bool
	// Fingerprint is equal in two plans when the action and everything upstream are unchanged.
	Fingerprint uint64
}

// NoStage stands where a stage id is optional.
const NoStage = -1

// Role is what a stage's tasks produce.
type Role string

// The roles of stages that move records. A task runs one leg into the role's sink.
const (
	// RoleMap writes one side of the shuffle Step as a block.
	RoleMap Role = "map"
	// RoleCache writes Step's records, and its $DAGJOB_OUTPUTS files, as a block.
	RoleCache Role = "cache"
	// RoleTake writes the first Step.Limit records as a block.
	RoleTake Role = "take"
	// RoleCommand is a run action: the last command's stdout goes to the log.
	RoleCommand Role = "command"
	// RoleSave stages files at the destination.
	RoleSave Role = "save"
	// RoleCount reports only Totals.Records.
	RoleCount Role = "count"
)

// The roles of chores: stages of one task and no legs.
const (
	// RoleList lists Step's files into a block whose bucket p is split p; Totals.Width counts them.
	RoleList Role = "list"
	// RoleBounds reads the map side of a sort or a repartition and writes a block that tells each
	// reducer what to read; Totals.Width counts the reducers.
	RoleBounds Role = "bounds"
	// RoleCollect returns the first records of a RoleTake stage in its report.
	RoleCollect Role = "collect"
	// RolePreflight refuses a save that could not be committed.
	RolePreflight Role = "preflight"
	// RoleCommit publishes what a RoleSave stage staged.
	RoleCommit Role = "commit"
	// RoleSurvey reports the blocks that lie in the store. Its Step is -1.
	RoleSurvey Role = "survey"
)

// Chore reports whether the role is housekeeping, which the status leaves out.
func (r Role) Chore() bool {
	switch r {
	case RoleList, RoleBounds, RoleCollect, RolePreflight, RoleCommit, RoleSurvey:
		return true
	default:
		return false
	}
}

// MakesBlocks reports whether outputs lie on executors and so can be lost.
// The work of other roles stays done.
func (r Role) MakesBlocks() bool {
	switch r {
	case RoleMap, RoleCache, RoleTake, RoleList, RoleBounds:
		return true
	default:
		return false
	}
}

// Stage is a set of like tasks, one per partition.
type Stage struct {
	ID   int
	Role Role
	// Step is the step that the role serves.
	Step int
	// Side is 1 for the right side of a join's RoleMap, else 0.
	Side int
	// Steps lists every step with work in the stage, upstream first.
	Steps []int
	// Legs is the union that the stage reads. Its partitions are those of the legs, in order.
	Legs []Leg
	// Input is the stage that a bounds, collect or commit chore reads, else NoStage.
	Input int
	// Parents lists every stage that gives it data; After, those it only waits for.
	Parents, After []int
	Pool           int
	// Checkpoint sends the stage's blocks to the store.
	Checkpoint bool
	// HasCommand is true when any leg runs a command.
	HasCommand bool
	// HasPersistent is true when one of those is persistent.
	HasPersistent bool
	Speculate     bool
	// Fingerprint is equal in two plans when the stage computes the same thing from the same stages.
	Fingerprint uint64
}

// Leg is a source of records and the commands that they stream through.
type Leg struct {
	// Step makes the records: a source, a shuffle's reduce side, a run without from (which is also
	// Runs[0], on empty input), or any step that is read back from Cached.
	Step int
	// Cached is the RoleCache stage whose partitions the leg reads one to one, or NoStage.
	Cached int
	// Guide is the RoleList or RoleBounds stage that says what each partition reads, or NoStage.
	Guide int
	// Maps holds a shuffle's RoleMap stages, by side.
	Maps []int
	Runs []LegRun
}

// LegRun is a run step within a leg.
type LegRun struct {
	Step int
	// Broadcast holds the RoleCache stage of each of the step's Broadcast steps.
	Broadcast []int
}

// Whole lists the stages of which each of the leg's partitions may read every block.
func (l *Leg) Whole() []int {
	whole := append([]int(nil), l.Maps...)
	if l.Guide != NoStage {
		whole = append(whole, l.Guide)
	}
	for _, run := range l.Runs {
		whole = append(whole, run.Broadcast...)
	}
	return whole
}

// choreRetries is apart from a step's retries, which users set with their own commands in mind.
const choreRetries = 3

// Retries is how often a task of a stage's leg is tried again after one of its steps fails: as
// often as that step asks, unless a retry would repeat a command that allows none.
func (p *Plan) Retries(stage *Stage, leg, failed int) int {
	switch {
	case stage.Role.Chore():
		return choreRetries
	case slices.ContainsFunc(stage.Legs[leg].Runs, func(run LegRun) bool { return p.Steps[run.Step].Retries == 0 }):
		return 0
	default:
		return p.Steps[failed].Retries
	}
}

// StepNames names a stage's steps.
func (p *Plan) StepNames(stage int) []string {
	steps := p.Stages[stage].Steps
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = p.Steps[step].Name
	}
	return names
}
