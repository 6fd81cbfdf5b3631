package main

import (
	"fmt"
	"io"
	"runtime"
	"strconv"
	"text/tabwriter"
	"time"
)

// quantity is a number with its unit.
type quantity struct {
	value float64
	unit  string
}

func millis(d time.Duration) quantity  { return quantity{d.Seconds() * 1000, " ms"} }
func seconds(d time.Duration) quantity { return quantity{d.Seconds(), " s"} }
func mebibytes(n int64) quantity       { return quantity{float64(n) / (1 << 20), " MiB"} }
func count(n int) quantity             { return quantity{float64(n), ""} }

func perSecond(n int, d time.Duration) quantity { return quantity{float64(n) / d.Seconds(), "/s"} }

func (q quantity) over(base quantity) quantity { return quantity{q.value / base.value, "×"} }

// String keeps about three digits, which is all that the noise allows.
func (q quantity) String() string {
	decimals := 2
	switch {
	case q.value >= 100 || q.value == float64(int(q.value)):
		decimals = 0
	case q.value >= 10:
		decimals = 1
	}
	return strconv.FormatFloat(q.value, 'f', decimals, 64) + q.unit
}

// target is a bound in its figure's unit. The zero value is no target.
type target struct {
	sign  string
	bound float64
	met   func(value float64) bool
}

var noTarget target

func atMost(bound float64) target {
	return target{"≤", bound, func(v float64) bool { return v <= bound }}
}

func atLeast(bound float64) target {
	return target{"≥", bound, func(v float64) bool { return v >= bound }}
}

type figure struct {
	scenario string
	measure  string
	quantity quantity
	target   target
}

type report struct{ figures []figure }

func (r *report) print(out io.Writer, scale float64) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSCENARIO\tMEASURE\tFIGURE\tTARGET\tRESULT")
	var met, targets int
	var previous string
	for _, f := range r.figures {
		var scenario, goal, result string
		if f.scenario != previous {
			scenario, previous = f.scenario, f.scenario
		}
		if f.target.met != nil {
			targets++
			goal, result = fmt.Sprintf("%s %g%s", f.target.sign, f.target.bound, f.quantity.unit), "MISSED"
			if f.target.met(f.quantity.value) {
				met++
				result = "met"
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", scenario, f.measure, f.quantity, goal, result)
	}
	fmt.Fprintf(table, "\n%d of %d targets met, on %d cores at scale %g.\n", met, targets, runtime.NumCPU(), scale)
	return table.Flush()
}
