package spark

import (
	"strconv"

	"dagjob.dev/dagjob/api/events"
)

// header must come first in every line, because the History Server finds events by a literal prefix. No
// slice or map in the types below may be nil, because the History Server refuses null.
type header struct {
	Event string `json:"Event"`
}

func (header) isEvent() {}

func head(name string) header { return header{Event: "SparkListener" + name} }

type logStart struct {
	header
	Version string `json:"Spark Version"`
}

type environmentUpdate struct {
	header
	JVM       map[string]string `json:"JVM Information"`
	Spark     map[string]string `json:"Spark Properties"`
	System    map[string]string `json:"System Properties"`
	Classpath map[string]string `json:"Classpath Entries"`
}

type applicationStart struct {
	header
	Name string `json:"App Name"`
	ID   string `json:"App ID"`
	Time int64  `json:"Timestamp"`
	User string `json:"User"`
}

type applicationEnd struct {
	header
	Time int64 `json:"Timestamp"`
}

type executorAdded struct {
	header
	Time int64        `json:"Timestamp"`
	ID   string       `json:"Executor ID"`
	Info executorInfo `json:"Executor Info"`
}

type executorInfo struct {
	Host    string            `json:"Host"`
	Cores   int               `json:"Total Cores"`
	LogURLs map[string]string `json:"Log Urls"`
}

type executorRemoved struct {
	header
	Time   int64  `json:"Timestamp"`
	ID     string `json:"Executor ID"`
	Reason string `json:"Removed Reason"`
}

type jobStart struct {
	header
	Job        int               `json:"Job ID"`
	Time       int64             `json:"Submission Time"`
	Stages     []stageInfo       `json:"Stage Infos"`
	StageIDs   []int             `json:"Stage IDs"`
	Properties map[string]string `json:"Properties"`
}

type jobEnd struct {
	header
	Job    int       `json:"Job ID"`
	Time   int64     `json:"Completion Time"`
	Result jobResult `json:"Job Result"`
}

type jobResult struct {
	Result    string     `json:"Result"`
	Exception *exception `json:"Exception,omitempty"`
}

type exception struct {
	Message string   `json:"Message"`
	Stack   []string `json:"Stack Trace"`
}

type stageEvent struct {
	header
	Info stageInfo `json:"Stage Info"`
}

type stageInfo struct {
	ID        int           `json:"Stage ID"`
	Attempt   int           `json:"Stage Attempt ID"`
	Name      string        `json:"Stage Name"`
	Tasks     int           `json:"Number of Tasks"`
	Datasets  []datasetInfo `json:"RDD Info"`
	Parents   []int         `json:"Parent IDs"`
	Submitted int64         `json:"Submission Time,omitempty"`
	Completed int64         `json:"Completion Time,omitempty"`
	Failure   string        `json:"Failure Reason,omitempty"`
}

type datasetInfo struct {
	ID         int          `json:"RDD ID"`
	Name       string       `json:"Name"`
	Callsite   string       `json:"Callsite"`
	Parents    []int        `json:"Parent IDs"`
	Level      storageLevel `json:"Storage Level"`
	Partitions int          `json:"Number of Partitions"`
	Cached     int          `json:"Number of Cached Partitions"`
	Memory     int64        `json:"Memory Size"`
	Disk       int64        `json:"Disk Size"`
}

type storageLevel struct {
	Disk         bool `json:"Use Disk"`
	Memory       bool `json:"Use Memory"`
	Deserialized bool `json:"Deserialized"`
	Replication  int  `json:"Replication"`
}

type taskStart struct {
	header
	Stage   int      `json:"Stage ID"`
	Attempt int      `json:"Stage Attempt ID"`
	Info    taskInfo `json:"Task Info"`
}

type taskInfo struct {
	ID            int64  `json:"Task ID"`
	Index         int    `json:"Index"`
	Attempt       int    `json:"Attempt"`
	Partition     int    `json:"Partition ID"`
	Launched      int64  `json:"Launch Time"`
	Executor      string `json:"Executor ID"`
	Host          string `json:"Host"`
	Locality      string `json:"Locality"`
	Speculative   bool   `json:"Speculative"`
	GettingResult int64  `json:"Getting Result Time"`
	Finished      int64  `json:"Finish Time"`
	Failed        bool   `json:"Failed"`
	Killed        bool   `json:"Killed"`
}

// Locality is Spark's name for whether a task runs on the executor that holds its cached input.
func Locality(remote bool) string {
	if remote {
		return "ANY"
	}
	return "PROCESS_LOCAL"
}

func newTaskInfo(t *events.Task, host string) taskInfo {
	return taskInfo{
		ID: t.ID, Index: t.Partition, Attempt: t.Attempt, Partition: t.Partition, Launched: t.Started.UnixMilli(),
		Executor: strconv.Itoa(t.Executor), Host: host, Locality: Locality(t.Remote), Speculative: t.Speculative,
	}
}

type taskEnd struct {
	taskStart
	Type    string      `json:"Task Type"`
	Reason  endReason   `json:"Task End Reason"`
	Metrics taskMetrics `json:"Task Metrics"`
}

type endReason struct {
	Reason      string   `json:"Reason"`
	Class       string   `json:"Class Name,omitempty"`
	Description *string  `json:"Description,omitempty"`
	Stack       []string `json:"Stack Trace,omitzero"`
	KillReason  string   `json:"Kill Reason,omitempty"`
}

type taskMetrics struct {
	Deserialize  int64 `json:"Executor Deserialize Time"`
	Run          int64 `json:"Executor Run Time"`
	CPU          int64 `json:"Executor CPU Time"`
	ResultSize   int64 `json:"Result Size"`
	GC           int64 `json:"JVM GC Time"`
	Serialize    int64 `json:"Result Serialization Time"`
	MemorySpills int64 `json:"Memory Bytes Spilled"`
	DiskSpills   int64 `json:"Disk Bytes Spilled"`
	ShuffleRead  struct {
		RemoteBlocks int64 `json:"Remote Blocks Fetched"`
		LocalBlocks  int64 `json:"Local Blocks Fetched"`
		FetchWait    int64 `json:"Fetch Wait Time"`
		RemoteBytes  int64 `json:"Remote Bytes Read"`
		LocalBytes   int64 `json:"Local Bytes Read"`
		Records      int64 `json:"Total Records Read"`
	} `json:"Shuffle Read Metrics"`
	ShuffleWrite struct {
		Bytes   int64 `json:"Shuffle Bytes Written"`
		Time    int64 `json:"Shuffle Write Time"`
		Records int64 `json:"Shuffle Records Written"`
	} `json:"Shuffle Write Metrics"`
	Input struct {
		Bytes   int64 `json:"Bytes Read"`
		Records int64 `json:"Records Read"`
	} `json:"Input Metrics"`
	Output struct {
		Bytes   int64 `json:"Bytes Written"`
		Records int64 `json:"Records Written"`
	} `json:"Output Metrics"`
}

func newTaskEnd(e *events.TaskEnd, host string) taskEnd {
	end := taskEnd{
		taskStart: taskStart{head("TaskEnd"), e.Task.Stage, e.Task.StageAttempt, newTaskInfo(&e.Task, host)},
		Type:      "ResultTask", Reason: endReason{Reason: "Success"},
	}
	end.Info.Finished = e.Time.UnixMilli()
	switch {
	case e.Result.IsFailure():
		end.Info.Failed = true
		end.Reason = endReason{Reason: "ExceptionFailure", Class: string(e.Result), Description: &e.Message, Stack: []string{}}
	case e.Result == events.Killed:
		end.Info.Killed = true
		end.Reason = endReason{Reason: "TaskKilled", KillReason: e.Message}
	}
	from, to := &e.Metrics, &end.Metrics
	to.Run, to.CPU, to.DiskSpills = from.RunTime.Milliseconds(), from.CPUTime.Nanoseconds(), from.SpilledBytes
	to.ShuffleRead.FetchWait, to.ShuffleRead.Records = from.FetchWaitTime.Milliseconds(), from.ShuffleReadRecords
	to.ShuffleRead.RemoteBytes, to.ShuffleRead.LocalBytes = from.ShuffleRemoteBytes, from.ShuffleReadBytes-from.ShuffleRemoteBytes
	to.ShuffleWrite.Bytes, to.ShuffleWrite.Records = from.ShuffleWriteBytes, from.ShuffleWriteRecords
	to.Input.Bytes, to.Input.Records = from.InputBytes, from.InputRecords
	to.Output.Bytes, to.Output.Records = from.OutputBytes, from.OutputRecords
	return end
}
