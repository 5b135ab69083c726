// An Iceberg REST catalog on loopback. It only routes: Apache Iceberg's CatalogHandlers parse, check and apply each
// request, on a JDBC catalog. It prints its URL, and vends the keys that it was given.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.RESTUtil;
import org.apache.iceberg.rest.requests.*;
import org.apache.iceberg.rest.responses.*;
import org.apache.iceberg.shaded.com.fasterxml.jackson.annotation.JsonAutoDetect;
import org.apache.iceberg.shaded.com.fasterxml.jackson.annotation.PropertyAccessor;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.PropertyNamingStrategies;

public class RestServer {
    static final ObjectMapper JSON = new ObjectMapper();
    static final JdbcCatalog CATALOG = new JdbcCatalog();
    static Map<String, String> storage;

    public static void main(String[] args) throws IOException {
        JSON.setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY);
        JSON.setPropertyNamingStrategy(new PropertyNamingStrategies.KebabCaseStrategy());
        RESTSerializers.registerAll(JSON);
        storage = Map.of("s3.endpoint", args[2], "s3.access-key-id", args[3], "s3.secret-access-key", args[4],
                         "client.region", args[5], "s3.path-style-access", "true");
        var properties = new HashMap<>(storage);
        properties.putAll(Map.of("uri", "jdbc:sqlite:" + args[0], "warehouse", args[1], "clients", "1",
                                 "io-impl", "org.apache.iceberg.aws.s3.S3FileIO"));
        CATALOG.initialize("lake", properties);
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 256);
        server.createContext("/v1/", RestServer::serve);
        server.start();
        System.out.println("http://127.0.0.1:" + server.getAddress().getPort());
    }

    static void serve(HttpExchange exchange) throws IOException {
        int status = 200;
        Object answer;
        try {
            answer = route(exchange);
        } catch (Exception failure) {
            String type = failure.getClass().getSimpleName();
            status = type.startsWith("NoSuch") ? 404 : type.matches("AlreadyExists.*|CommitFailed.*") ? 409 : 400;
            answer = ErrorResponse.builder().responseCode(status).withType(type).withMessage(failure.getMessage()).build();
        }
        byte[] body = answer == null ? new byte[0] : JSON.writeValueAsBytes(answer);
        exchange.sendResponseHeaders(answer == null ? 204 : status, answer == null ? -1 : body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    static LoadTableResponse vending(LoadTableResponse table) {
        return LoadTableResponse.builder().withTableMetadata(table.tableMetadata()).addAllConfig(storage).build();
    }

    static Object route(HttpExchange exchange) throws IOException {
        String[] path = exchange.getRequestURI().getRawPath().substring("/v1/".length()).split("/");
        String query = "" + exchange.getRequestURI().getQuery();
        byte[] body = exchange.getRequestBody().readAllBytes();
        Namespace schema = path.length > 1 ? Namespace.of(RESTUtil.decodeString(path[1]).split("\u001f")) : null;
        TableIdentifier table = path.length > 3 ? TableIdentifier.of(schema, RESTUtil.decodeString(path[3])) : null;
        switch (exchange.getRequestMethod() + " " + path[0] + " " + path.length) {
        case "GET config 1": return ConfigResponse.builder().build();
        case "GET namespaces 1":
            String parent = query.replaceAll("parent=([^&]*).*|.*", "$1");
            return CatalogHandlers.listNamespaces(CATALOG, parent.isEmpty() ? Namespace.empty() : Namespace.of(parent.split("\u001f")));
        case "POST namespaces 1":
            return CatalogHandlers.createNamespace(CATALOG, JSON.readValue(body, CreateNamespaceRequest.class));
        case "GET namespaces 2": return CatalogHandlers.loadNamespace(CATALOG, schema);
        case "GET namespaces 3": return CatalogHandlers.listTables(CATALOG, schema);
        case "POST namespaces 3":
            var create = JSON.readValue(body, CreateTableRequest.class);
            return vending(create.stageCreate() ? CatalogHandlers.stageTableCreate(CATALOG, schema, create)
                                                : CatalogHandlers.createTable(CATALOG, schema, create));
        case "GET namespaces 4": return vending(CatalogHandlers.loadTable(CATALOG, table, SnapshotMode.ALL));
        case "POST namespaces 4":
            return CatalogHandlers.updateTable(CATALOG, table, JSON.readValue(body, UpdateTableRequest.class));
        case "POST namespaces 5": return null; // metrics
        case "DELETE namespaces 4": CatalogHandlers.dropTable(CATALOG, table); return null;
        case "POST tables 2": CatalogHandlers.renameTable(CATALOG, JSON.readValue(body, RenameTableRequest.class)); return null;
        case "POST transactions 2": // at once, since requests are served one at a time and all are checked first
            var changes = JSON.readValue(body, CommitTransactionRequest.class).tableChanges();
            for (var change : changes) {
                var base = CatalogHandlers.loadTable(CATALOG, change.identifier(), SnapshotMode.ALL).tableMetadata();
                change.requirements().forEach(requirement -> requirement.validate(base));
            }
            for (var change : changes) CatalogHandlers.updateTable(CATALOG, change.identifier(), change);
            return null;
        default: throw new IllegalArgumentException("no such endpoint");
        }
    }
}
