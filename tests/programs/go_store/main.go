// A store on Raft with its own protocol and files, model-written from the Go starter.
//
// Check this folder with: partita check raft . --own-protocol
package main

import (
	"context"
	"log"
	"math/rand"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/metadata"

	"lab/pb/peerpb"
	"lab/pb/storepb"
)

// A session is a client's latest request that took effect.
type session struct {
	sequence uint64
	result   *storepb.Result
}

// A node serves each call in a goroutine of its own.
type node struct {
	storepb.UnimplementedStoreServer
	peerpb.UnimplementedPeerServer

	mu sync.Mutex
	*journal
	leader    uint64 // Of this term, or 0.
	votes     int
	electAt   time.Time
	followers []*follower
	committed uint64
	values    map[string]string
	sessions  map[uint64]session
	waiting   map[uint64]chan *storepb.Result // By log index, while this node leads.
}

func newNode() *node {
	rand.Seed(time.Now().UnixNano()) // Before Go 1.20, every process would draw the same timeouts.
	n := &node{
		journal:  openJournal(dataDir),
		values:   map[string]string{},
		sessions: map[uint64]session{},
		waiting:  map[uint64]chan *storepb.Result{},
	}
	n.postponeElection()
	return n
}

func (n *node) start() {
	n.watchLeader()
}

func (n *node) Get(ctx context.Context, request *storepb.Request) (*storepb.Result, error) {
	return n.submit(ctx, storepb.Command_GET, request)
}

func (n *node) Put(ctx context.Context, request *storepb.Request) (*storepb.Result, error) {
	return n.submit(ctx, storepb.Command_PUT, request)
}

func (n *node) Cas(ctx context.Context, request *storepb.Request) (*storepb.Result, error) {
	return n.submit(ctx, storepb.Command_CAS, request)
}

// submit puts a request through the log, reads too, and waits for its result.
func (n *node) submit(ctx context.Context, kind storepb.Command_Kind, request *storepb.Request) (*storepb.Result, error) {
	answer := make(chan *storepb.Result, 1)
	n.mu.Lock()
	if n.leader == nodeID {
		n.waiting[n.lastIndex()+1] = answer
		n.propose(&storepb.Command{Kind: kind, Request: request})
	} else {
		answer <- &storepb.Result{Refused: true, Hint: n.leader}
	}
	n.mu.Unlock()
	select {
	case result := <-answer:
		return result, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// refuseWaiting lets the clients go, since another leader may fill their indexes.
func (n *node) refuseWaiting() {
	for index, answer := range n.waiting {
		answer <- &storepb.Result{Refused: true}
		delete(n.waiting, index)
	}
}

func (n *node) commitUpTo(index uint64) {
	for n.committed < index {
		n.committed++
		result := n.apply(n.entries[n.committed].Command)
		if answer, ok := n.waiting[n.committed]; ok {
			answer <- result
			delete(n.waiting, n.committed)
		}
	}
}

func (n *node) apply(command *storepb.Command) *storepb.Result {
	if command.GetKind() == storepb.Command_NOOP {
		return nil
	}
	request := command.Request
	if last, ok := n.sessions[request.Session]; ok && request.Session != 0 && request.Sequence <= last.sequence {
		return last.result
	}
	result := &storepb.Result{}
	switch found := n.values[request.Key]; {
	case command.Kind == storepb.Command_PUT:
		n.values[request.Key] = request.Value
	case command.Kind == storepb.Command_CAS && found == request.Expected:
		n.values[request.Key], result.Swapped = request.Value, true
	default:
		result.Value = found
	}
	n.sessions[request.Session] = session{request.Sequence, result}
	return result
}

// The rest is the same in every lab, and you need not change it.

var nodeID = must(strconv.ParseUint(env("NODE_ID", ""), 10, 64))
var peers = byID("PEERS")
var stubs = map[uint64]peerpb.PeerClient{}
var dataDir = os.Getenv("DATA_DIR")

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func env(variable, otherwise string) string {
	if value := os.Getenv(variable); value != "" {
		return value
	}
	return otherwise
}

// byID reads a variable like "2=a,3=b".
func byID(variable string) map[uint64]string {
	values := map[uint64]string{}
	for _, pair := range strings.Split(os.Getenv(variable), ",") {
		if id, value, ok := strings.Cut(pair, "="); ok {
			values[must(strconv.ParseUint(id, 10, 64))] = value
		}
	}
	return values
}

func senderOf(ctx context.Context) uint64 {
	headers, _ := metadata.FromIncomingContext(ctx)
	return must(strconv.ParseUint(headers.Get("partita-sender")[0], 10, 64))
}

func withSender(ctx context.Context, method string, in, out any, conn *grpc.ClientConn, call grpc.UnaryInvoker, options ...grpc.CallOption) error {
	ctx = metadata.AppendToOutgoingContext(ctx, "partita-sender", strconv.FormatUint(nodeID, 10))
	return call(ctx, method, in, out, conn, options...)
}

// connect returns a stub that reconnects soon, where gRPC's default waits for up to two minutes.
// It uses Dial and WithInsecure because every 1.x release of gRPC has them.
func connect(address string) peerpb.PeerClient {
	soon := backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, MaxDelay: 250 * time.Millisecond}
	return peerpb.NewPeerClient(must(grpc.Dial(address, grpc.WithInsecure(), grpc.WithNoProxy(), grpc.WithUnaryInterceptor(withSender),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: soon, MinConnectTimeout: 20 * time.Second}))))
}

func main() {
	for id, address := range peers {
		stubs[id] = connect(address)
	}
	stubs[nodeID] = connect(env("ADDRESS", "localhost:"+os.Getenv("PORT")))
	n, server := newNode(), grpc.NewServer()
	storepb.RegisterStoreServer(server, n)
	peerpb.RegisterPeerServer(server, n)
	listener := must(net.Listen("tcp", ":"+os.Getenv("PORT")))
	go n.start()
	log.Fatal(server.Serve(listener))
}
