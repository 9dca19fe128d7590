package executor

import (
	"testing"

	"dagjob.dev/dagjob/internal/dag"
)

// BenchmarkTinyTasks also gives the CPU time of the executor and its commands, which holds still on
// a busy machine.
func BenchmarkTinyTasks(b *testing.B) {
	for name, steps := range map[string][]dag.Step{
		"built-in":   {count()},
		"block":      {take(1)},
		"shuffle":    {{Kind: dag.KindDistinct}, count()},
		"persistent": {persistent(0, "exec cat"), count()},
		"cat":        {command("cat"), count()},
	} {
		b.Run(name, func(b *testing.B) {
			d := newDriver(b, 2, pipe(append([]dag.Step{numbers(int64(b.N), b.N)}, steps...)...)...)
			r := d.start()
			b.ResetTimer()
			r.launch(0, upTo(b.N)...)
			for range b.N {
				succeeded(b, <-r.reports)
			}
			b.StopTimer()
			_ = r.stdin.Close()
			check(b, receive(b, r.exited))
			cpu := r.process.ProcessState.UserTime() + r.process.ProcessState.SystemTime()
			b.ReportMetric(float64(cpu.Microseconds())/float64(b.N), "cpu-µs/op")
		})
	}
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
