package csv

const QuoteFreeBytes = quoteFreeBytes

var AlignWithScanLimit = alignCSV
