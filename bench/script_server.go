// The application of the script benchmark. It shares the machine with the clients, so it does as little
// as HTTP/1.1 allows; net/http would use as much CPU as they do. It prints its address, and ends with its
// stdin.
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

var served atomic.Int64

func serve(connection net.Conn) {
	defer connection.Close()
	in := bufio.NewReader(connection)
	for {
		var request []string
		size := 0
		for {
			line, err := in.ReadString('\n')
			if err != nil {
				return
			} else if line == "\r\n" {
				break
			} else if request == nil {
				request = strings.Fields(line)
			} else if name, value, _ := strings.Cut(line, ":"); strings.EqualFold(name, "content-length") {
				size, _ = strconv.Atoi(strings.TrimSpace(value))
			}
		}
		in.Discard(size)
		var body string
		if id, isItem := strings.CutPrefix(request[1], "/items/"); isItem {
			served.Add(1)
			var slow bool
			if id, slow = strings.CutSuffix(id, "?slow"); slow {
				time.Sleep(2 * time.Millisecond)
			}
			body = fmt.Sprintf(`{"id":%s,"method":%q,"size":%d}`, id, request[0], size)
		} else {
			body = fmt.Sprint(served.Swap(0))
		}
		head := "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
		fmt.Fprintf(connection, head, len(body), body)
	}
}

func main() {
	runtime.GOMAXPROCS(1)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	go func() {
		for {
			if connection, err := listener.Accept(); err == nil {
				go serve(connection)
			}
		}
	}()
	io.Copy(io.Discard, os.Stdin)
}
