// The application of the script benchmark: as quick as Go's own server is, so that the clients are what is
// timed. It prints its address, and ends with its stdin.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"
)

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	var served atomic.Int64
	http.HandleFunc("/items/{id}", func(out http.ResponseWriter, request *http.Request) {
		size, _ := io.Copy(io.Discard, request.Body)
		served.Add(1)
		out.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(out, `{"id":%s,"method":%q,"size":%d}`, request.PathValue("id"), request.Method, size)
	})
	http.HandleFunc("/served", func(out http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(out, served.Swap(0))
	})
	fmt.Println(listener.Addr())
	go http.Serve(listener, nil)
	io.Copy(io.Discard, os.Stdin)
}
