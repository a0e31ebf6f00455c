package db

// Connection returns the pool or transaction in which q works, for the queries of other packages.
func (q *Queries) Connection() DBTX { return q.db }
