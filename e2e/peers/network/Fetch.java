import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Prints the body of each URL, or that it was refused. */
class Fetch {
    public static void main(String[] urls) throws InterruptedException {
        HttpClient client = HttpClient.newHttpClient();
        for (String url : urls) {
            try {
                HttpRequest request = HttpRequest.newBuilder(URI.create(url)).build();
                System.out.print(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
            } catch (java.io.IOException failure) {
                System.out.println("refused");
            }
        }
    }
}
