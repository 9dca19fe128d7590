package parquet

const RoomyBytes = roomyBytes
