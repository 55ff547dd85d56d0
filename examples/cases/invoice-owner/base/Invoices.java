import java.util.Map;
import java.util.NoSuchElementException;

public final class Invoices {
    public record Invoice(long id, long ownerId, byte[] pdf) {}

    private final Map<Long, Invoice> byId;

    public Invoices(Map<Long, Invoice> byId) {
        this.byId = byId;
    }

    /** Answers GET /invoices/{id} for a signed-in customer. */
    public byte[] download(long customerId, long id) {
        Invoice invoice = byId.get(id);
        if (invoice == null || invoice.ownerId() != customerId) {
            throw new NoSuchElementException();
        }
        return invoice.pdf();
    }
}
