package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The names of the resource, and what marks the DAGJobs that are made from one.
const (
	CronKind     = "CronDAGJob"
	CronResource = "crondagjobs"
	// LabelCron holds the CronDAGJob's name.
	LabelCron = "dagjob.dev/cron"
	// AnnotationScheduledTime holds the time that the DAGJob runs for, in RFC 3339.
	AnnotationScheduledTime = "dagjob.dev/scheduled-time"
)

// The bounds and defaults of a CronDAGJob.
const (
	// MaxCronNameLength leaves room in a DAGJob's name for a dash and the time in seconds.
	MaxCronNameLength             = 52
	DefaultSuccessfulHistoryLimit = 3
	DefaultFailedHistoryLimit     = 1
)

// CronDAGJob creates a DAGJob for each time of a schedule.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=cdj
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=`.spec.schedule`
// +kubebuilder:printcolumn:name="Timezone",type=string,JSONPath=`.spec.timeZone`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Active",type=integer,JSONPath=`.status.active`
// +kubebuilder:printcolumn:name="Last Schedule",type=date,JSONPath=`.status.lastScheduleTime`
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.nextScheduleTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 52",message="metadata.name may have at most 52 characters"
type CronDAGJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what to run, and when. All of it can be changed.
	Spec CronDAGJobSpec `json:"spec"`
	// status says which times have run.
	// +optional
	Status CronDAGJobStatus `json:"status,omitzero"`
}

// CronDAGJobList is a list of CronDAGJobs.
//
// +kubebuilder:object:root=true
type CronDAGJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CronDAGJob `json:"items"`
}

// ConcurrencyPolicy says what happens when a time comes while an earlier DAGJob still runs.
//
// +kubebuilder:validation:Enum=Allow;Forbid;Replace
type ConcurrencyPolicy string

// The concurrency policies.
const (
	AllowConcurrent   ConcurrencyPolicy = "Allow"
	ForbidConcurrent  ConcurrencyPolicy = "Forbid"
	ReplaceConcurrent ConcurrencyPolicy = "Replace"
)

// CronDAGJobSpec says what to run, and when.
type CronDAGJobSpec struct {
	// schedule has cron's five fields, as in "30 2 * * *", or is a name such as @daily.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Schedule string `json:"schedule"`
	// timeZone is that of the schedule and of timeParams, such as Europe/Oslo. Default: UTC.
	// +kubebuilder:validation:MaxLength=256
	TimeZone string `json:"timeZone,omitempty"`
	// concurrencyPolicy applies while an earlier DAGJob runs: Allow starts the next beside it, Forbid waits
	// for it, and Replace deletes it. Default: Allow.
	ConcurrencyPolicy ConcurrencyPolicy `json:"concurrencyPolicy,omitempty"`
	// startingDeadlineSeconds skips a time that could not start within this long. Unset, every time runs, however late.
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=2147483647
	StartingDeadlineSeconds *int64 `json:"startingDeadlineSeconds,omitempty"`
	// suspend starts no more DAGJobs. Once it is unset, only the latest time that has passed runs.
	Suspend bool `json:"suspend,omitempty"`
	// successfulJobsHistoryLimit is the number of succeeded DAGJobs to keep. Default: 3.
	// +kubebuilder:validation:Minimum=0
	SuccessfulJobsHistoryLimit *int32 `json:"successfulJobsHistoryLimit,omitempty"`
	// failedJobsHistoryLimit is the number of failed or cancelled DAGJobs to keep. Default: 1.
	// +kubebuilder:validation:Minimum=0
	FailedJobsHistoryLimit *int32 `json:"failedJobsHistoryLimit,omitempty"`
	// timeParams are params that each DAGJob gets from its scheduled time.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	TimeParams []TimeParam `json:"timeParams,omitempty"`
	// jobTemplate is the DAGJob to create. A change applies to those not yet created.
	JobTemplate JobTemplate `json:"jobTemplate"`
}

// TimeParam is a param whose value is a scheduled time.
type TimeParam struct {
	// name is the param's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// format is that of strftime, such as "%Y-%m-%d". Default: RFC 3339.
	// +kubebuilder:validation:MaxLength=256
	Format string `json:"format,omitempty"`
	// offset is added to the time: a number of weeks, days, hours or minutes, as in -1w, -1d, -6h or 30m.
	// +kubebuilder:validation:Pattern=`^[-+]?[0-9]{1,5}[wdhm]$`
	Offset string `json:"offset,omitempty"`
}

// JobTemplate describes the DAGJobs of a CronDAGJob.
type JobTemplate struct {
	// metadata holds their labels and annotations.
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`
	// spec is their spec; see `kubectl explain dagjob.spec`.
	Spec DAGJobSpec `json:"spec"`
}

// TemplateMetadata is the metadata that a template can give.
type TemplateMetadata struct {
	// labels are set on each DAGJob.
	Labels map[string]string `json:"labels,omitempty"`
	// annotations are set on each DAGJob.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// ConditionReady is false while a CronDAGJob cannot create its DAGJobs.
const ConditionReady = "Ready"

// CronDAGJobStatus says which times have run.
type CronDAGJobStatus struct {
	// observedGeneration is the generation of the spec that the status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions holds Ready. Its reason is Scheduled, Waiting or Suspended, or else InvalidSpec or CreateFailed.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// active counts the DAGJobs that have not ended.
	// +optional
	Active int32 `json:"active"`
	// lastScheduleTime is the latest scheduled time for which a DAGJob was created.
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`
	// lastSuccessfulTime is when a DAGJob last succeeded.
	LastSuccessfulTime *metav1.Time `json:"lastSuccessfulTime,omitempty"`
	// nextScheduleTime is the next time to run. It lies in the past while that time waits.
	NextScheduleTime *metav1.Time `json:"nextScheduleTime,omitempty"`
	// cursor is what the operator needs to go on after a restart. It is not meant for other readers.
	Cursor *Cursor `json:"cursor,omitempty"`
}

// CursorFormat is the version of Cursor that this release writes, and the newest that it reads.
const CursorFormat = 1

// Cursor is a position in a schedule.
type Cursor struct {
	// format is the version of these fields.
	Format int32 `json:"format"`
	// schedule is the schedule and time zone that the position belongs to.
	Schedule string `json:"schedule"`
	// time is the moment up to which every scheduled time has been started or skipped.
	Time metav1.Time `json:"time"`
}
