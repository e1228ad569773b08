import java.util.*;
import partita.v1.mutex.MutexOuterClass.AcquireRequest;
import partita.v1.mutex.MutexOuterClass.ReleaseRequest;
import partita.v1.mutex.ricart_agrawala.RicartAgrawalaOuterClass.Reply;
import partita.v1.mutex.ricart_agrawala.RicartAgrawalaOuterClass.Request;

class Solution extends Plumbing {
  long clock;
  long mine; // The timestamp of this node's request, or 0 if it has none.
  final Set<Long> missing = new HashSet<>();
  final List<Long> deferred = new ArrayList<>();

  @Override
  void start() {}

  @Override
  void acquire(AcquireRequest request) {
    mine = ++clock;
    missing.addAll(peers);
    broadcast(Request.newBuilder().setTimestamp(mine).build());
    waitUntil(missing::isEmpty);
  }

  @Override
  void release(ReleaseRequest request) {
    mine = 0;
    deferred.forEach(peer -> send(peer, Reply.getDefaultInstance()));
    deferred.clear();
  }

  @Override
  void onRequest(long sender, Request message) {
    long theirs = message.getTimestamp();
    clock = Math.max(clock, theirs);
    boolean first = mine < theirs || mine == theirs && id < sender;
    if (mine != 0 && (missing.isEmpty() || first)) {
      deferred.add(sender);
    } else {
      send(sender, Reply.getDefaultInstance());
    }
  }

  @Override
  void onReply(long sender, Reply message) {
    missing.remove(sender);
  }
}
