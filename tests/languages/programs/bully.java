// Model-written. It takes the place of the Java starter's class, up to its helpers.
public class Main {
  final ExecutorService background = Executors.newCachedThreadPool();
  final ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor();
  final Set<Long> higher = PEERS.tailMap(NODE_ID).keySet(), lower = PEERS.headMap(NODE_ID).keySet();
  long leader, timer;
  boolean electing;

  synchronized void start() {
    joinElection();
  }

  /** A node waits for one thing at a time, so each timer replaces the one before. */
  void after(double seconds, Runnable action) {
    long mine = ++timer;
    Runnable unlessReplaced = () -> {
      synchronized (Main.this) {
        if (timer == mine) action.run();
      }
    };
    clock.schedule(unlessReplaced, (long) (seconds * 1000), TimeUnit.MILLISECONDS);
  }

  void send(Set<Long> nodes, java.util.function.Consumer<BullyGrpc.BullyBlockingStub> call) {
    for (long node : nodes) {
      background.execute(() -> {
        try {
          call.accept(STUBS.get(node).withDeadlineAfter(10, TimeUnit.SECONDS));
        } catch (StatusRuntimeException down) {
          // The timers deal with a node that is down.
        }
      });
    }
  }

  void joinElection() {
    if (!electing) holdElection();
  }

  void holdElection() {
    electing = true;
    send(higher, stub -> stub.onElection(Election.getDefaultInstance()));
    after(higher.isEmpty() ? 0 : PARAM_TIMEOUT, this::lead);
  }

  void lead() {
    name(NODE_ID);
    send(lower, stub -> stub.onCoordinator(Coordinator.getDefaultInstance()));
    after(PARAM_HEARTBEAT, this::beat);
  }

  void beat() {
    send(lower, stub -> stub.onHeartbeat(Heartbeat.getDefaultInstance()));
    after(PARAM_HEARTBEAT, this::beat);
  }

  void follow(long node) {
    name(node);
    after(PARAM_HEARTBEAT + PARAM_TIMEOUT, this::holdElection);
  }

  void name(long node) {
    electing = false;
    if (node != leader) report(Leader.newBuilder().setId(leader = node).build());
  }

  void handle(StreamObserver<Empty> response, Runnable step) {
    synchronized (this) {
      step.run();
    }
    reply(response, Empty.getDefaultInstance());
  }

  class Clients extends ElectionGrpc.ElectionImplBase {
    @Override
    public void elect(ElectRequest request, StreamObserver<Empty> response) {
      handle(response, () -> joinElection());
    }
  }

  class Peers extends BullyGrpc.BullyImplBase {
    @Override
    public void onElection(Election request, StreamObserver<Empty> response) {
      Set<Long> sender = Set.of(SENDER.get());
      handle(response, () -> {
        send(sender, stub -> stub.onAnswer(Answer.getDefaultInstance()));
        if (leader == NODE_ID && !electing) {
          send(sender, stub -> stub.onCoordinator(Coordinator.getDefaultInstance()));
        } else {
          joinElection();
        }
      });
    }

    @Override
    public void onAnswer(Answer request, StreamObserver<Empty> response) {
      handle(response, () -> {
        if (electing) after(2 * PARAM_TIMEOUT, () -> holdElection());
      });
    }

    @Override
    public void onCoordinator(Coordinator request, StreamObserver<Empty> response) {
      handle(response, () -> follow(SENDER.get()));
    }

    @Override
    public void onHeartbeat(Heartbeat request, StreamObserver<Empty> response) {
      handle(response, () -> {
        if (SENDER.get() >= leader) follow(SENDER.get());
      });
    }
  }
