import com.google.protobuf.Int64Value;
import com.google.protobuf.util.JsonFormat;
import io.grpc.*;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.stub.*;
import java.util.concurrent.TimeUnit;

/** Makes a gRPC call to itself, so that partita-java can list the classes that a node loads. */
class Warm {
  public static void main(String[] arguments) throws Exception {
    Int64Value one = Int64Value.of(1);
    var marshaller = ProtoUtils.marshaller(one);
    var method = MethodDescriptor.newBuilder(marshaller, marshaller)
        .setType(MethodDescriptor.MethodType.UNARY).setFullMethodName("Warm/Echo").build();
    var service = ServerServiceDefinition.builder("Warm")
        .addMethod(method, ServerCalls.asyncUnaryCall((request, response) -> {
          response.onNext(request);
          response.onCompleted();
        }));
    Server server = ServerBuilder.forPort(0).addService(service.build()).build().start();
    Channel channel = ManagedChannelBuilder.forTarget("dns:///127.0.0.1:" + server.getPort()).usePlaintext().build();
    CallOptions options = CallOptions.DEFAULT.withDeadlineAfter(5, TimeUnit.MINUTES);
    System.out.println(JsonFormat.printer().print(ClientCalls.blockingUnaryCall(channel, method, options, one)));
    System.exit(0);
  }
}
