package dag

import "slices"

// A join of rows maps its smaller side first, so that the larger can drop the records that have no
// match before it shuffles them. Which side is smaller shows only at run time. So both of the join's
// map stages have the legs of both sides, and each one's layout gives partitions to one side only.

// sizedJoin reports whether a join's sides are mapped in the order of their size.
func (c *cutter) sizedJoin(step *Step, sides [][]Leg) bool {
	return step.Join != nil && len(step.Key) > 0 && step.Join.Type != JoinFull && step.InputForm != FormLines &&
		c.Steps[step.From[0]].Pool == c.Steps[step.From[1]].Pool && !c.haveCommands(slices.Concat(sides...))
}

// addSizedMaps adds the stage for the smaller side, and then that for the larger.
func (c *cutter) addSizedMaps(join int, sides [][]Leg) (maps []int) {
	for turn := range sides {
		stage := Stage{Role: RoleMap, Step: join, Side: turn, BySize: true, Pool: c.Steps[c.Steps[join].From[0]].Pool}
		for side, legs := range sides {
			for _, leg := range legs {
				leg.Side, leg.KeysOf = side, slices.Clone(maps)
				stage.Legs = append(stage.Legs, leg)
			}
		}
		maps = append(maps, c.addStage(stage))
	}
	return maps
}

// These turn what is known before a side runs into a guess at its weight. They decide which side goes
// first, and so the order of a join's records: changing one changes results.
const (
	weightPerFileByte = 3
	// filterShare is how many records a condition is taken to drop for each that it keeps, plus one.
	filterShare = 4
)

// sideOfTurn gives the side that a stage with BySize maps.
func (p *Plan) sideOfTurn(stage *Stage, summary func(stage int) Summary) int {
	var weights [2]int64
	for i := range stage.Legs {
		weights[stage.Legs[i].Side] += p.guessWeight(&stage.Legs[i], summary)
	}
	if weights[0] < weights[1] {
		return stage.Side
	}
	return 1 - stage.Side
}

func (p *Plan) guessWeight(leg *Leg, summary func(stage int) Summary) (weight int64) {
	for _, id := range leg.Maps {
		weight += summary(id).Totals.Weight
	}
	filtered := slices.ContainsFunc(leg.Ops, func(op LegOp) bool { return p.Steps[op.Step].Select.Where.Text != "" })
	switch step := &p.Steps[leg.Step]; {
	case leg.Cached != NoStage:
		weight = summary(leg.Cached).Totals.Weight * weightPerFileByte
	case step.Kind.Traits().Lists:
		weight = summary(leg.Guide).Totals.Weight * weightPerFileByte
		filtered = filtered || leg.Scan < len(step.Scans) && len(step.Scans[leg.Scan].Filters) > 0
	case step.Kind == KindRange && step.End > step.Start:
		weight = int64(min(uint64(step.End-step.Start), 1<<48)) * weightPerFileByte
	}
	if filtered {
		return weight / filterShare
	}
	return weight
}

// Swapped reports whether the first of a join's two map stages mapped its right side.
// A stage without partitions does not say, so the other is asked too.
func Swapped(first, second Summary) bool {
	return first.Totals.Right || second.Partitions > 0 && !second.Totals.Right
}
