package main

import (
	"context"
	"log"
	"math/rand"
	"time"

	"lab/pb/peerpb"
	"lab/pb/storepb"
)

const (
	electionTimeout = 300 * time.Millisecond
	heartbeat       = 100 * time.Millisecond
	callTimeout     = time.Second
	maxEntries      = 64
)

// A follower is what the leader of one term knows of another node.
type follower struct {
	next, match uint64
	wake        chan struct{}
}

// The methods of this file need n.mu, but for the rpcs and those that run as goroutines.

func (n *node) isMajority(count int) bool {
	return 2*count > len(peers)+1
}

func (n *node) leads(term uint64) bool {
	return n.leader == nodeID && n.term == term
}

func (n *node) postponeElection() {
	n.electAt = time.Now().Add(electionTimeout + time.Duration(rand.Int63n(int64(electionTimeout))))
}

// observe steps down if another node has a later term.
func (n *node) observe(term uint64) {
	if term <= n.term {
		return
	}
	if n.leader == nodeID {
		n.postponeElection()
	}
	n.setTerm(term, 0)
	n.leader = 0
	n.refuseWaiting()
}

func (n *node) watchLeader() {
	for range time.Tick(20 * time.Millisecond) {
		n.mu.Lock()
		if n.leader != nodeID && time.Now().After(n.electAt) {
			n.stand()
		}
		n.mu.Unlock()
	}
}

func (n *node) stand() {
	n.setTerm(n.term+1, nodeID)
	n.leader, n.votes = 0, 0
	n.postponeElection()
	last := n.lastIndex()
	request := &peerpb.VoteRequest{Term: n.term, LastIndex: last, LastTerm: n.entries[last].Term}
	for id := range peers {
		go n.askForVote(id, request)
	}
	n.countVote()
}

func (n *node) askForVote(id uint64, request *peerpb.VoteRequest) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	reply, err := stubs[id].RequestVote(ctx, request)
	if err != nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.observe(reply.Term)
	if reply.Granted && n.term == request.Term {
		n.countVote()
	}
}

func (n *node) countVote() {
	if n.votes++; n.leader != 0 || !n.isMajority(n.votes) {
		return
	}
	log.Printf("leading term %d", n.term)
	n.leader, n.followers = nodeID, nil
	for id := range peers {
		each := &follower{next: n.lastIndex() + 1, wake: make(chan struct{}, 1)}
		n.followers = append(n.followers, each)
		go n.replicate(id, each, n.term)
	}
	n.propose(&storepb.Command{}) // Earlier terms' entries commit only behind one of this term.
}

func (n *node) RequestVote(ctx context.Context, request *peerpb.VoteRequest) (*peerpb.VoteReply, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.observe(request.Term)
	candidate, lastTerm := senderOf(ctx), n.entries[n.lastIndex()].Term
	behind := request.LastTerm < lastTerm || request.LastTerm == lastTerm && request.LastIndex < n.lastIndex()
	if request.Term < n.term || behind || n.vote != 0 && n.vote != candidate {
		return &peerpb.VoteReply{Term: n.term}, nil
	}
	n.setTerm(n.term, candidate)
	n.postponeElection()
	return &peerpb.VoteReply{Term: n.term, Granted: true}, nil
}

func (n *node) propose(command *storepb.Command) {
	n.replaceFrom(n.lastIndex()+1, &peerpb.Entry{Term: n.term, Command: command})
	for _, each := range n.followers {
		select {
		case each.wake <- struct{}{}:
		default:
		}
	}
	n.advanceCommit()
}

// replicate keeps one follower up to date for as long as this node leads that term.
func (n *node) replicate(id uint64, f *follower, term uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for n.leads(term) {
		request := &peerpb.AppendRequest{Term: term, PrevIndex: f.next - 1, PrevTerm: n.entries[f.next-1].Term, Commit: n.committed}
		for at := f.next; at <= n.lastIndex() && len(request.Entries) < maxEntries; at++ {
			request.Entries = append(request.Entries, n.entries[at])
		}
		n.mu.Unlock()
		ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
		reply, err := stubs[id].AppendEntries(ctx, request)
		cancel()
		n.mu.Lock()
		if err == nil {
			n.takeReply(f, request, reply)
		}
		if err != nil || f.next > n.lastIndex() {
			n.mu.Unlock()
			select {
			case <-f.wake:
			case <-time.After(heartbeat):
			}
			n.mu.Lock()
		}
	}
}

func (n *node) takeReply(f *follower, request *peerpb.AppendRequest, reply *peerpb.AppendReply) {
	if n.observe(reply.Term); !n.leads(request.Term) {
		return
	}
	if !reply.Success {
		f.next = reply.RetryFrom
		return
	}
	f.match = request.PrevIndex + uint64(len(request.Entries))
	f.next = f.match + 1
	n.advanceCommit()
}

func (n *node) advanceCommit() {
	for index := n.lastIndex(); index > n.committed && n.entries[index].Term == n.term; index-- {
		copies := 1
		for _, each := range n.followers {
			if each.match >= index {
				copies++
			}
		}
		if n.isMajority(copies) {
			n.commitUpTo(index)
		}
	}
}

func (n *node) AppendEntries(ctx context.Context, request *peerpb.AppendRequest) (*peerpb.AppendReply, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.observe(request.Term)
	reply := &peerpb.AppendReply{Term: n.term}
	if request.Term < n.term {
		return reply, nil
	}
	n.leader = senderOf(ctx)
	n.postponeElection()
	if request.PrevIndex > n.lastIndex() || n.entries[request.PrevIndex].Term != request.PrevTerm {
		reply.RetryFrom = n.committed + 1
		return reply, nil
	}
	for i, entry := range request.Entries {
		at := request.PrevIndex + 1 + uint64(i)
		if at > n.lastIndex() || n.entries[at].Term != entry.Term {
			n.replaceFrom(at, request.Entries[i:]...)
			break
		}
	}
	if matched := request.PrevIndex + uint64(len(request.Entries)); matched < request.Commit {
		n.commitUpTo(matched)
	} else {
		n.commitUpTo(request.Commit)
	}
	reply.Success = true
	return reply, nil
}
