import ij.ImagePlus;
import ij.io.Opener;

/** Prints each value of a TIFF as ImageJ measures it, under the file's calibration. */
public class Calibrated {
    public static void main(String[] paths) {
        ImagePlus image = new Opener().openTiff("", paths[0]);
        for (int slice = 1; slice <= image.getStackSize(); slice++) {
            var plane = image.getStack().getProcessor(slice);
            for (int i = 0; i < plane.getPixelCount(); i++)
                System.out.println(image.getCalibration().getCValue(plane.get(i)));
        }
    }
}
