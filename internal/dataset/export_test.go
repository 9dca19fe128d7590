package dataset

const PrefetchFiles = prefetchFiles

type Split = split

var (
	Divide       = divide
	Spread       = spread
	AppendPieces = appendPieces
	ParsePieces  = parsePieces
)
