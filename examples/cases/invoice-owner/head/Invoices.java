import java.util.Map;
import java.util.Optional;

public final class Invoices {
    public record Invoice(long id, long ownerId, byte[] pdf) {}

    private final Map<Long, Invoice> byId;

    public Invoices(Map<Long, Invoice> byId) {
        this.byId = byId;
    }

    /** Answers GET /invoices/{id} for a signed-in customer. */
    public byte[] download(long customerId, long id) {
        return Optional.ofNullable(byId.get(id)).orElseThrow().pdf();
    }
}
