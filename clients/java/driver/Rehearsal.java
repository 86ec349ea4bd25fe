import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import java.security.spec.ECGenParameterSpec;
import java.util.Base64;

/** Takes the driver through one refused checkout, so that the build can archive the classes that a run loads. */
public final class Rehearsal {
    private Rehearsal() { }

    public static void main(String[] args) throws IOException, GeneralSecurityException, InterruptedException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(new ECGenParameterSpec("secp256r1"));
        String key = Base64.getEncoder().encodeToString(generator.generateKeyPair().getPublic().getEncoded());
        Path pem = Files.writeString(Path.of(args[0]), "-----BEGIN PUBLIC KEY-----\n" + key + "\n-----END PUBLIC KEY-----\n");

        byte[] lease = "{\"id\":\"a\",\"secret\":\"b\",\"token\":\"e30.e30.e30\"}".getBytes(StandardCharsets.UTF_8);
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.createContext("/", exchange -> {
            exchange.getRequestBody().readAllBytes();
            exchange.sendResponseHeaders(201, lease.length);
            exchange.getResponseBody().write(lease);
            exchange.close();
        });
        server.start();
        try {
            Driver driver = new Driver();
            String url = "http://127.0.0.1:" + server.getAddress().getPort();
            driver.answer("client", "urls=" + url, "key=abc", "public_keys=" + pem, "product=editor", "holder=ada");
            driver.answer("acquire", "timeout=60");
        } finally {
            server.stop(0);
        }
    }
}
