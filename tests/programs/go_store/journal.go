package main

import (
	"encoding/binary"
	"io"
	"log"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"lab/pb/peerpb"
)

// A journal keeps Raft's term, vote and log in one file that only grows.
type journal struct {
	file    *os.File
	term    uint64
	vote    uint64
	entries []*peerpb.Entry // entries[0] stands for the empty log.
}

// openJournal reads the file back, and drops a record that a crash cut short.
func openJournal(folder string) *journal {
	flags := os.O_RDWR | os.O_CREATE | os.O_APPEND
	file := must(os.OpenFile(filepath.Join(folder, "journal"), flags, 0o644))
	j := &journal{file: file, entries: []*peerpb.Entry{{}}}
	data, at := must(io.ReadAll(file)), 0
	for at+4 <= len(data) {
		end := at + 4 + int(binary.BigEndian.Uint32(data[at:]))
		record := &peerpb.Record{}
		if end > len(data) || proto.Unmarshal(data[at+4:end], record) != nil {
			break
		}
		j.take(record)
		at = end
	}
	check(file.Truncate(int64(at)))
	return j
}

func (j *journal) lastIndex() uint64 {
	return uint64(len(j.entries) - 1)
}

func (j *journal) setTerm(term, vote uint64) {
	j.write(&peerpb.Record{Term: term, Vote: vote, First: j.lastIndex() + 1})
}

func (j *journal) replaceFrom(first uint64, entries ...*peerpb.Entry) {
	j.write(&peerpb.Record{Term: j.term, Vote: j.vote, First: first, Entries: entries})
}

func (j *journal) write(record *peerpb.Record) {
	data := must(proto.Marshal(record))
	must(j.file.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)))
	check(j.file.Sync())
	j.take(record)
}

func (j *journal) take(record *peerpb.Record) {
	j.term, j.vote = record.Term, record.Vote
	j.entries = append(j.entries[:record.First], record.Entries...)
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
