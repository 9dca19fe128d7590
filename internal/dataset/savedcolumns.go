package dataset

import (
	"cmp"
	"maps"
	"slices"

	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// columns unites the columns that the saves recorded, which include those that only their folders hold.
// It is nil if one recorded none, or if they disagree.
func (s saves) columns() []table.Column {
	united := new(table.Schema)
	for _, folder := range slices.Sorted(maps.Keys(s)) {
		recorded, err := table.DecodeSchema(s[folder].Schema)
		if err == nil {
			united, err = cast.UniteSchemas(united, recorded, nil)
		}
		if err != nil {
			return nil
		}
	}
	return united.Columns
}

// asSaved gives the folders' columns the spelling and type that they were saved with.
func asSaved(fromFolders, saved []table.Column) []table.Column {
	fromFolders = slices.Clone(fromFolders)
	for i, j := range cast.MatchColumns(fromFolders, saved, false) {
		if j >= 0 {
			fromFolders[i] = saved[j]
		}
	}
	return fromFolders
}

// inSavedOrder puts the columns that a save had first, and in its order.
func inSavedOrder(rows *table.Schema, saved []table.Column) *table.Schema {
	places := map[string]uint{}
	for i, j := range cast.MatchColumns(rows.Columns, saved, false) {
		// The -1 of a column that the save lacked becomes the last place.
		places[rows.Columns[i].Name] = uint(j)
	}
	return &table.Schema{Columns: slices.SortedStableFunc(slices.Values(rows.Columns), func(a, b table.Column) int {
		return cmp.Compare(places[a.Name], places[b.Name])
	})}
}
