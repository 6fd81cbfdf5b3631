// Command serve runs the neighbour in a container, on the database whose URL is its argument.
//
//	GET  /log    the audit.NeighbourLog
//	POST /rest   stops its orders
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/tonetify/govern/test/system/neighbour"
)

func main() {
	app, err := neighbour.Start(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /rest", func(http.ResponseWriter, *http.Request) { app.StopOrders() })
	mux.HandleFunc("GET /log", func(w http.ResponseWriter, r *http.Request) {
		account, err := app.Log(r.Context())
		if err == nil {
			err = json.NewEncoder(w).Encode(account)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	server := http.Server{Addr: ":8080", Handler: mux, ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
