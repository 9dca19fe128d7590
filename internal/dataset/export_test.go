package dataset

const PrefetchFiles = prefetchFiles

type Split = split

var (
	SplitBySize  = splitBySize
	SplitByCount = splitByCount
	AppendPieces = appendPieces
	ParsePieces  = parsePieces
)
