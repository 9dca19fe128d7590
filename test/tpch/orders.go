package tpch

import (
	"fmt"
	"iter"
)

var (
	priorities   = []string{"1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW"}
	instructions = []string{"COLLECT COD", "DELIVER IN PERSON", "NONE", "TAKE BACK RETURN"}
	shipModes    = []string{"AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"}
	returnFlags  = []string{"A", "R"}
)

const (
	mostDaysToShip    = 121
	mostDaysToReceive = 30
)

type order struct {
	key, customer, clerk int
	date                 day
	priority, comment    string
	lines                []lineItem
}

type lineItem struct {
	part, supplier, quantity int
	// The discount and the tax are percentages.
	cents, discount, tax                   int
	shipped, committed, received           day
	returnFlag, instruction, mode, comment string
}

// allOrders gives the same orders on every call, so that the two tables made from them agree.
// Each is valid until the next.
func allOrders(n sizes) iter.Seq[*order] {
	return func(yield func(*order) bool) {
		r, o := newRandom("orders"), &order{}
		for i := range n.orders {
			// Only the first 8 of every 32 keys are used, and every third customer orders nothing.
			o.key = i/8*32 + i%8 + 1
			buyer := r.IntN(n.customers - n.customers/3)
			o.customer = buyer + buyer/2 + 1
			o.date = day(r.between(0, int(lastDay)-mostDaysToShip-mostDaysToReceive))
			o.clerk, o.priority, o.comment = r.between(1, n.clerks), r.oneOf(priorities), r.comment(19, 78)
			o.lines = o.lines[:0]
			for range r.between(1, 7) {
				o.lines = append(o.lines, newLineItem(r, n, o.date))
			}
			if !yield(o) {
				return
			}
		}
	}
}

func newLineItem(r random, n sizes, ordered day) (l lineItem) {
	l.part, l.quantity = r.between(1, n.parts), r.between(1, 50)
	l.supplier = n.supplierOf(l.part, r.IntN(suppliersOfPart))
	l.cents, l.discount, l.tax = l.quantity*retailCents(l.part), r.between(0, 10), r.between(0, 8)
	l.shipped, l.committed = ordered+day(r.between(1, mostDaysToShip)), ordered+day(r.between(30, 90))
	l.received = l.shipped + day(r.between(1, mostDaysToReceive))
	l.returnFlag = "N"
	if l.received <= today {
		l.returnFlag = r.oneOf(returnFlags)
	}
	l.instruction, l.mode, l.comment = r.oneOf(instructions), r.oneOf(shipModes), r.comment(10, 43)
	return l
}

// status is O for open or F for fulfilled.
func (l lineItem) status() string {
	if l.shipped > today {
		return "O"
	}
	return "F"
}

func orderRows(w *rowWriter, n sizes) {
	for o := range allOrders(n) {
		status, cents := o.lines[0].status(), 0
		for _, l := range o.lines {
			cents += l.cents * (100 - l.discount) * (100 + l.tax) / 10000
			if l.status() != status {
				status = "P"
			}
		}
		w.integer(o.key).integer(o.customer).text(status).hundredths(cents).date(o.date).text(o.priority)
		w.text(fmt.Sprintf("Clerk#%09d", o.clerk)).integer(0).text(o.comment).end()
	}
}

func lineItemRows(w *rowWriter, n sizes) {
	for o := range allOrders(n) {
		for i, l := range o.lines {
			w.integer(o.key).integer(l.part).integer(l.supplier).integer(i + 1)
			w.hundredths(100 * l.quantity).hundredths(l.cents).hundredths(l.discount).hundredths(l.tax)
			w.text(l.returnFlag).text(l.status()).date(l.shipped).date(l.committed).date(l.received)
			w.text(l.instruction).text(l.mode).text(l.comment).end()
		}
	}
}
