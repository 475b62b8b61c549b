import ij.ImagePlus;
import ij.io.Opener;
import ij.measure.Calibration;
import java.io.*;
import java.util.Locale;

/** Prints what ImageJ finds in each TIFF, and writes the values beside it. Colours are packed as 0xRRGGBB. */
public class Describe {
    public static void main(String[] paths) throws IOException {
        for (String path : paths) {
            ImagePlus image = new Opener().openTiff("", path);
            Calibration scale = image.getCalibration();
            try (var values = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(path + ".values")))) {
                for (int slice = 1; slice <= image.getStackSize(); slice++) {
                    var plane = image.getStack().getProcessor(slice);
                    for (int i = 0; i < plane.getPixelCount(); i++)
                        values.writeFloat(image.getBitDepth() == 24 ? plane.get(i) & 0xffffff : plane.getf(i));
                }
            }
            System.out.printf(Locale.ROOT,
                "{\"shape\": [%d, %d, %d, %d, %d], \"size\": [%s, %s, %s], \"unit\": \"%s\", "
                    + "\"interval\": %s, \"label\": \"%s\"}%n",
                image.getNFrames(), image.getNSlices(), image.getNChannels(), image.getHeight(), image.getWidth(),
                scale.pixelWidth, scale.pixelHeight, scale.pixelDepth, scale.getUnit(), scale.frameInterval,
                String.valueOf(image.getStack().getSliceLabel(1)).split("\n")[0]);
        }
    }
}
