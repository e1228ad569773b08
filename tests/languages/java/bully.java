import java.util.*;
import partita.v1.election.ElectionOuterClass.ElectRequest;
import partita.v1.election.ElectionOuterClass.Leader;
import partita.v1.election.bully.BullyOuterClass.*;

class Solution extends Plumbing {
  final List<Long> higher = peers.stream().filter(peer -> peer > id).toList();
  final List<Long> lower = peers.stream().filter(peer -> peer < id).toList();
  final double timeout = param("timeout");
  final double heartbeat = param("heartbeat");
  long leader;
  long timer;
  boolean electing;

  @Override
  void start() {
    holdElection();
  }

  @Override
  void elect(ElectRequest request) {
    if (!electing) {
      holdElection();
    }
  }

  @Override
  void onElection(long sender, Election message) {
    send(sender, Answer.getDefaultInstance());
    if (!electing && leader == id) {
      send(sender, Coordinator.getDefaultInstance());
    } else if (!electing) {
      holdElection();
    }
  }

  @Override
  void onAnswer(long sender, Answer message) {
    if (electing) {
      after(2 * timeout, this::holdElection);
    }
  }

  @Override
  void onCoordinator(long sender, Coordinator message) {
    follow(sender);
  }

  @Override
  void onHeartbeat(long sender, Heartbeat message) {
    if (sender >= leader) {
      follow(sender);
    }
  }

  void holdElection() {
    electing = true;
    higher.forEach(peer -> send(peer, Election.getDefaultInstance()));
    after(higher.isEmpty() ? 0 : timeout, this::lead);
  }

  void lead() {
    name(id);
    lower.forEach(peer -> send(peer, Coordinator.getDefaultInstance()));
    after(heartbeat, this::beat);
  }

  void beat() {
    lower.forEach(peer -> send(peer, Heartbeat.getDefaultInstance()));
    after(heartbeat, this::beat);
  }

  void follow(long node) {
    name(node);
    after(heartbeat + timeout, this::holdElection);
  }

  void name(long node) {
    electing = false;
    if (node != leader) {
      leader = node;
      report(Leader.newBuilder().setId(node).build());
    }
  }

  void after(double seconds, Task action) {
    cancelTimer(timer);
    timer = setTimer(seconds, action);
  }
}
