// Package govern holds Govern's rules. It knows no SQL, HTTP or River, and the
// time arrives as an argument.
//
// The Read functions turn a request's bytes into a checked value. Everything
// that happens to a stored proposal is a method of [Record]: the caller locks
// and loads the record, calls the method, and stores the [Change] it leaves.
package govern
