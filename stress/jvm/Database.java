import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;

/** Inserts, updates, joins and deletes orders in H2, in memory, for the given number of seconds. */
public class Database {
    static final int CUSTOMERS = 2000, ORDERS_KEPT = 50000;

    public static void main(String[] arguments) throws SQLException {
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1000000000L;
        try (Connection database = DriverManager.getConnection("jdbc:h2:mem:shop")) {
            create(database);
            Random random = new Random(1);
            for (int order = 0; System.nanoTime() < end; order++) {
                trade(database, order, random.nextInt(CUSTOMERS), random.nextInt(10000));
            }
        }
    }

    static void create(Connection database) throws SQLException {
        try (Statement statement = database.createStatement()) {
            statement.execute("CREATE TABLE customers(id INT PRIMARY KEY, name VARCHAR, spent BIGINT)");
            statement.execute("CREATE TABLE orders(id INT PRIMARY KEY, customer INT, price INT)");
            statement.execute("CREATE INDEX ON orders(customer)");
            statement.execute("INSERT INTO customers SELECT X - 1, 'customer ' || X, 0"
                    + " FROM SYSTEM_RANGE(1, " + CUSTOMERS + ")");
        }
        database.setAutoCommit(false);
    }

    static void trade(Connection database, int order, int customer, int price) throws SQLException {
        run(database, "INSERT INTO orders VALUES(?, ?, ?)", order, customer, price);
        run(database, "UPDATE customers SET spent = spent + ? WHERE id = ?", price, customer);
        run(database, "DELETE FROM orders WHERE id = ?", order - ORDERS_KEPT);
        // A new text each time, so that the parser and the planner run too.
        run(database, "SELECT name, COUNT(*), SUM(price) FROM customers c"
                + " JOIN orders o ON o.customer = c.id WHERE c.id BETWEEN " + customer
                + " AND ? GROUP BY name ORDER BY 3 DESC", customer + 2);
        database.commit();
    }

    static void run(Connection database, String sql, int... values) throws SQLException {
        try (PreparedStatement statement = database.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                statement.setInt(i + 1, values[i]);
            }
            if (statement.execute()) {
                for (ResultSet rows = statement.getResultSet(); rows.next();) {
                    rows.getString(1);
                }
            }
        }
    }
}
