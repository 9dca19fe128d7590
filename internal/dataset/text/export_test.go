package text

const TailBytes = tailBytes
